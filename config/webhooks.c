#include "config/webhooks.h"

#include "common/limits.h"
#include "common/memory.h"
#include "common/text.h"
#include "config/group.h"
#include "config/libcrypto.h"
#include "config/secret_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define STANDARD_PREFIX "whsec_"
#define LONGEST_SECRET_FILE 4096

static bool uses(const struct config_webhook *webhook, const char *scheme)
{
    return strcmp(webhook->verify ?: "", scheme) == 0;
}

static const char *past(const char *text, const char *prefix)
{
    return text + (strncmp(text, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0);
}

struct blob *webhooks_signing_key(const struct config_webhook *webhook)
{
    if (!uses(webhook, "standard"))
        return blob_copy(webhook->secret, strlen(webhook->secret));
    const char *coded = past(webhook->secret, STANDARD_PREFIX);
    /* Some senders show the secret without its padding. */
    char *padded = memory_format("%s%.*s", coded, (int)(-strlen(coded) % 4), "===");
    struct blob *key = *coded ? text_from_base64(padded) : NULL;
    free(padded);
    return key;
}

/* Returns a new string without the white space around it, or NULL unless there is one line. */
static char *only_line(const struct blob *file)
{
    const char *start = past(blob_data(file), BYTE_ORDER_MARK),
               *end = blob_data(file) + blob_size(file);
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    for (const char *at = start; at < end; at++)
        if ((unsigned char)*at < ' ')
            return NULL;
    return start < end ? memory_format("%.*s", (int)(end - start), start) : NULL;
}

static bool read_secret(struct config_webhook *webhook, struct error *error)
{
    struct blob *file = secret_file_read(webhook->secret_file, LONGEST_SECRET_FILE, error);
    if (!file)
        return false;
    webhook->secret = only_line(file);
    blob_unref(file);
    if (!webhook->secret)
        return error_set(error, ERROR_INVALID,
                         "%s must hold the secret alone: one line, not saved as UTF-16",
                         webhook->secret_file);
    struct blob *key = webhooks_signing_key(webhook);
    bool good = key != NULL;
    blob_unref(key);
    return good || error_set(error, ERROR_INVALID,
                             "%s must hold base64, usually after " STANDARD_PREFIX
                             ", as the sender shows it",
                             webhook->secret_file);
}

/* Reports `key` if it is set and `wrong`. */
static void refuse(struct mistakes *mistakes, const config_setting_t *keys, const char *key,
                   bool wrong, const char *why)
{
    if (wrong && group_line(keys, key))
        mistakes_add(mistakes, group_line(keys, key), "%s: %s", key, why);
}

static void check_keys(struct mistakes *mistakes, const config_setting_t *keys,
                       const struct config_webhook *webhook)
{
    bool timed = uses(webhook, "stripe") || uses(webhook, "standard");
    refuse(mistakes, keys, "verify", !timed && !uses(webhook, "github") && !uses(webhook, "token"),
           "must be \"github\", \"stripe\", \"standard\" or \"token\"");
    refuse(mistakes, keys, "name", strchr(webhook->name ?: "", '/'),
           "cannot have a \"/\", since it ends the webhook's URL");
    refuse(mistakes, keys, "send", !webhook->key == !webhook->key_field,
           "needs either \"key\" or \"key_field\"");
    refuse(mistakes, keys, "key", !webhook->send, "needs \"send\", the message's name");
    refuse(mistakes, keys, "key_field", !webhook->send, "needs \"send\", the message's name");
    refuse(mistakes, keys, "start", !webhook->send,
           "needs \"send\"; without that, every delivery starts an instance");
    refuse(mistakes, keys, "tolerance", !timed,
           "only \"stripe\" and \"standard\" have a timestamp");
    refuse(mistakes, keys, "dedupe_header", !uses(webhook, "token"),
           "is for \"token\"; the other schemes say what a repeat is");
    refuse(mistakes, keys, "max_body", webhook->max_body > (int64_t)LIMIT_PAYLOAD_BYTES,
           "must be at most 16M");
}

void webhooks_read(struct mistakes *mistakes, const config_setting_t *service_keys,
                   struct config_webhooks *webhooks)
{
    const config_setting_t *list = config_setting_get_member(service_keys, "webhooks");
    if (!list || !config_setting_is_list(list) || webhooks->count == 0)
        return;
    struct error error;
    if (!libcrypto_load(&error))
        mistakes_add(mistakes, config_setting_source_line(list), "%s", error.message);
    struct config_webhook *webhook = webhooks->items;
    for (int i = 0; i < config_setting_length(list); i++) {
        const config_setting_t *keys = config_setting_get_elem(list, i);
        /* Anything else has been reported, and has no item. */
        if (!config_setting_is_group(keys))
            continue;
        check_keys(mistakes, keys, webhook);
        if (webhook->secret_file && !read_secret(webhook, &error))
            refuse(mistakes, keys, "secret_file", true, error.message);
        webhook++;
    }
}

void webhooks_free_secrets(struct config_webhooks *webhooks)
{
    for (size_t i = 0; i < webhooks->count; i++)
        free(webhooks->items[i].secret);
}

bool webhooks_any(const struct config *config)
{
    for (size_t i = 0; i < config->service_count; i++)
        if (config->services[i].webhooks.count > 0)
            return true;
    return false;
}
