#include "host/http/signature.h"

#include "common/clock.h"
#include "common/limits.h"
#include "common/memory.h"
#include "common/text.h"
#include "config/libcrypto.h"
#include "config/webhooks.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <stdlib.h>
#include <string.h>

#define BEARER "Bearer "
#define HEX_LENGTH ((size_t)2 * LIBCRYPTO_DIGEST_BYTES)

static const struct scheme {
    const char *name;
    const char *header;    /* lists the signatures */
    const char *separator; /* between the items of that list */
    const char *label;     /* opens an item that is an HMAC-SHA256 */
    bool base64;           /* and otherwise hex */
} schemes[] = {
    {"github", "X-Hub-Signature-256", ",", "sha256="},
    {"stripe", "Stripe-Signature", ",", "v1="},
    {"standard", "webhook-signature", " ", "v1,", true},
};

static bool uses(const struct config_webhook *webhook, const char *name)
{
    return strcmp(webhook->verify, name) == 0;
}

/* Returns NULL for "token", which signs nothing. */
static const struct scheme *scheme_of(const struct config_webhook *webhook)
{
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (uses(webhook, schemes[i].name))
            return &schemes[i];
    return NULL;
}

bool signature_is_proof(const char *name)
{
    return strcasestr(name, "signature") || strcasestr(name, "authorization") ||
           strcasecmp(name, "X-Gitlab-Token") == 0;
}

struct signature_marks signature_marks(const struct config_webhook *webhook)
{
    if (uses(webhook, "github"))
        return (struct signature_marks){.header = "X-GitHub-Delivery", .body = true};
    if (uses(webhook, "stripe"))
        return (struct signature_marks){.field = "id"};
    return (struct signature_marks){.header = uses(webhook, "standard") ? "webhook-id"
                                                                        : webhook->dedupe_header};
}

/* Returns what follows `label` in the next item that has it, as a new string, or NULL. */
static char *next_item(const char **list, const char *separator, const char *label)
{
    while (**list) {
        const char *item = *list + strspn(*list, " ");
        size_t length = strcspn(item, separator);
        *list = item + length + (item[length] != '\0');
        if (strncmp(item, label, strlen(label)) == 0)
            return strndup(item + strlen(label), length - strlen(label));
    }
    return NULL;
}

static bool check_time(const struct config_webhook *webhook, const char *text, struct error *error)
{
    size_t digits = text ? strspn(text, "0123456789") : 0;
    int64_t seconds = digits > 0 && !text[digits] ? strtoll(text, NULL, 10) : -1;
    if (seconds < 0 || seconds > LIMIT_TIME_MS / 1000)
        return error_set(error, ERROR_DENIED, "the signature has no timestamp in seconds");
    int64_t gap = llabs(clock_wall() / 1000 - seconds);
    return gap <= webhook->tolerance / 1000 ||
           error_set(error, ERROR_DENIED,
                     "the signature's timestamp is %lld s from this machine's clock, which is more "
                     "than the webhook's tolerance",
                     (long long)gap);
}

/* Returns what is signed ahead of the body, as a new string, or NULL if the headers will not do. */
static char *signed_prefix(const struct config_webhook *webhook, const struct scheme *scheme,
                           const struct evkeyvalq *headers, struct error *error)
{
    const char *list = evhttp_find_header(headers, scheme->header);
    const char *id = evhttp_find_header(headers, "webhook-id");
    bool standard = uses(webhook, "standard");
    if (!list || (standard && (!id || !*id))) {
        error_set(error, ERROR_DENIED, "this needs the header %s",
                  list ? "webhook-id" : scheme->header);
        return NULL;
    }
    if (uses(webhook, "github"))
        return memory_string("");
    char *time = standard ? memory_string(evhttp_find_header(headers, "webhook-timestamp"))
                          : next_item(&list, scheme->separator, "t=");
    char *prefix = NULL;
    if (check_time(webhook, time, error))
        prefix = standard ? memory_format("%s.%s.", id, time) : memory_format("%s.", time);
    free(time);
    return prefix;
}

/* The digests are compared, so that the time taken does not tell the secret's length either. */
static bool is_secret(const char *given, const char *secret)
{
    unsigned char a[LIBCRYPTO_DIGEST_BYTES], b[LIBCRYPTO_DIGEST_BYTES];
    return given && libcrypto_digest(&(struct iovec){(void *)given, strlen(given)}, 1, a) &&
           libcrypto_digest(&(struct iovec){(void *)secret, strlen(secret)}, 1, b) &&
           libcrypto_same(a, b);
}

static bool check_token(const struct config_webhook *webhook, const struct evkeyvalq *headers,
                        struct error *error)
{
    const char *bearer = evhttp_find_header(headers, "Authorization");
    bool has_bearer = bearer && strncasecmp(bearer, BEARER, strlen(BEARER)) == 0;
    bearer = has_bearer ? bearer + strlen(BEARER) : "";
    return is_secret(bearer + strspn(bearer, " "), webhook->secret) ||
           is_secret(evhttp_find_header(headers, "X-Gitlab-Token"), webhook->secret) ||
           error_set(error, ERROR_DENIED, "this needs the webhook's secret as a bearer token");
}

bool signature_check_head(const struct config_webhook *webhook, const struct evkeyvalq *headers,
                          struct error *error)
{
    const struct scheme *scheme = scheme_of(webhook);
    if (!scheme)
        return libcrypto_load(error) && check_token(webhook, headers, error);
    char *prefix = signed_prefix(webhook, scheme, headers, error);
    bool good = prefix != NULL;
    free(prefix);
    return good;
}

static struct blob *from_hex(const char *text)
{
    if (strlen(text) != HEX_LENGTH || strspn(text, "0123456789abcdefABCDEF") != HEX_LENGTH)
        return NULL;
    char *bytes;
    struct blob *blob = blob_reserve(LIBCRYPTO_DIGEST_BYTES, &bytes);
    for (size_t i = 0; i < LIBCRYPTO_DIGEST_BYTES; i++)
        bytes[i] = (char)strtoul((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    return blob;
}

/* A sender that is changing its secret lists a signature for the old and for the new. */
static bool lists(const struct scheme *scheme, const char *list, const unsigned char *digest)
{
    bool found = false;
    for (char *text; (text = next_item(&list, scheme->separator, scheme->label)); free(text)) {
        struct blob *given = scheme->base64 ? text_from_base64(text) : from_hex(text);
        found |=
            blob_size(given) == LIBCRYPTO_DIGEST_BYTES && libcrypto_same(blob_data(given), digest);
        blob_unref(given);
    }
    return found;
}

static bool sign(const struct config_webhook *webhook, char *prefix, struct evbuffer *body,
                 unsigned char *digest)
{
    int count = evbuffer_peek(body, -1, NULL, NULL, 0);
    struct iovec *parts = memory_zeroed(((size_t)count + 1) * sizeof(*parts));
    parts[0] = (struct iovec){prefix, strlen(prefix)};
    evbuffer_peek(body, -1, NULL, parts + 1, count);
    struct blob *key = webhooks_signing_key(webhook);
    bool good = libcrypto_sign((struct iovec){(void *)blob_data(key), blob_size(key)}, parts,
                               (size_t)count + 1, digest);
    blob_unref(key);
    free(parts);
    return good;
}

bool signature_check(const struct config_webhook *webhook, struct evhttp_request *request,
                     struct error *error)
{
    const struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
    const struct scheme *scheme = scheme_of(webhook);
    if (!libcrypto_load(error))
        return false;
    if (!scheme)
        return check_token(webhook, headers, error);
    char *prefix = signed_prefix(webhook, scheme, headers, error);
    if (!prefix)
        return false;
    unsigned char digest[LIBCRYPTO_DIGEST_BYTES];
    bool good = sign(webhook, prefix, evhttp_request_get_input_buffer(request), digest) &&
                lists(scheme, evhttp_find_header(headers, scheme->header), digest);
    free(prefix);
    return good || error_set(error, ERROR_DENIED,
                             "the signature does not match the body and the webhook's secret");
}
