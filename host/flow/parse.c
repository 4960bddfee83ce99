#include "host/flow/parse.h"

#include "common/clock.h"
#include "common/field.h"
#include "common/limits.h"
#include "common/text.h"

#include <inttypes.h>
#include <string.h>

#define ARGUMENTS_BYTES 1024
#define DEFAULT_BACKOFF 1000
#define DEFAULT_MAX_BACKOFF 300000

static bool read_flag(struct parsed_request *parsed, const char *key, enum entry_flag flag,
                      struct error *error)
{
    bool set = false;
    if (!field_flag(parsed->request->header, key, &set, error))
        return false;
    if (set)
        parsed->flags |= flag;
    return true;
}

static bool read_duration(const struct parsed_request *parsed, const char *key, int64_t *ms,
                          struct error *error)
{
    return field_integer(parsed->request->header, key, 0, NEVER, ms, error);
}

static bool check_time(int64_t time, struct error *error)
{
    return time <= LIMIT_TIME_MS ||
           error_set(error, ERROR_LIMIT, "a timer cannot go past the year 9999");
}

static bool read_timeout(struct parsed_request *parsed, int64_t now, struct error *error)
{
    int64_t timeout = NEVER;
    if (!read_duration(parsed, "timeout", &timeout, error))
        return false;
    parsed->until = clock_after(now, timeout);
    return timeout == NEVER || check_time(parsed->until, error);
}

static json_t *optional(const struct parsed_request *parsed, const char *key)
{
    json_t *value = json_object_get(parsed->request->header, key);
    return json_is_null(value) ? NULL : value;
}

static bool check_policy(const struct parsed_request *parsed, struct error *error)
{
    const struct step_policy *policy = &parsed->policy;
    bool polls = policy->every != NEVER;
    if ((parsed->flags & ENTRY_ONCE) && (policy->retries > 0 || polls))
        return error_set(error, ERROR_INVALID, "a once step cannot have retries or `every`");
    if (polls && policy->retries > 0)
        return error_set(error, ERROR_INVALID, "give `every` or `retries`, not both");
    if (!polls && policy->poll_for != NEVER)
        return error_set(error, ERROR_INVALID, "`for` needs `every`");
    return true;
}

static bool read_step(struct parsed_request *parsed, int64_t now, struct error *error)
{
    const json_t *header = parsed->request->header;
    struct step_policy *policy = &parsed->policy;
    *policy = (struct step_policy){
        .backoff = DEFAULT_BACKOFF, .max_backoff = -1, .every = NEVER, .poll_for = NEVER};
    parsed->undo = optional(parsed, "undo");
    if (!field_text(header, "arguments", &parsed->arguments, error) ||
        !field_integer(header, "retries", 0, INT64_MAX, &policy->retries, error) ||
        !read_duration(parsed, "backoff", &policy->backoff, error) ||
        !read_duration(parsed, "max_backoff", &policy->max_backoff, error) ||
        !read_duration(parsed, "every", &policy->every, error) ||
        !read_duration(parsed, "for", &policy->poll_for, error) ||
        !field_flag(header, "notify", &policy->notify, error) ||
        !read_flag(parsed, "once", ENTRY_ONCE, error))
        return false;
    if (policy->max_backoff < 0)
        policy->max_backoff =
            policy->backoff > DEFAULT_MAX_BACKOFF ? policy->backoff : DEFAULT_MAX_BACKOFF;
    if (parsed->arguments && strlen(parsed->arguments) > ARGUMENTS_BYTES)
        return error_set(error, ERROR_LIMIT, "`arguments` is past its limit of %d bytes",
                         ARGUMENTS_BYTES);
    int64_t gap = policy->every != NEVER ? policy->every : policy->backoff;
    return check_policy(parsed, error) && check_time(clock_after(now, gap), error);
}

static bool read_sleep(struct parsed_request *parsed, int64_t now, struct error *error)
{
    int64_t duration = -1;
    if (!optional(parsed, "duration") == !optional(parsed, "until"))
        return error_set(error, ERROR_INVALID, "give either `duration` or `until`");
    if (!read_duration(parsed, "duration", &duration, error) ||
        !field_integer(parsed->request->header, "until", INT64_MIN, NEVER, &parsed->until, error))
        return false;
    if (duration >= 0)
        parsed->until = clock_after(now, duration);
    else if (parsed->until < 0)
        parsed->until = 0;
    return check_time(parsed->until, error);
}

static bool read_receive(struct parsed_request *parsed, int64_t now, struct error *error)
{
    return read_timeout(parsed, now, error) && read_flag(parsed, "fresh", ENTRY_FRESH, error);
}

static bool read_label(struct parsed_request *parsed, int64_t now, struct error *error)
{
    (void)now;
    parsed->value = "";
    return field_text(parsed->request->header, "value", &parsed->value, error) &&
           (!*parsed->value || text_check_name("the label's value", parsed->value, error));
}

static bool read_start(struct parsed_request *parsed, int64_t now, struct error *error)
{
    struct start start = {0};
    if (!start_from_request(&start, parsed->request->header, NULL, "-", now, error))
        return false;
    start_clear(&start);
    return true;
}

static bool read_send(struct parsed_request *parsed, int64_t now, struct error *error)
{
    (void)now;
    struct send send = {0};
    if (!send_from_request(&send, parsed->request->header, NULL, "-", error))
        return false;
    send_clear(&send);
    return true;
}

static bool read_scope(struct parsed_request *parsed, int64_t now, struct error *error)
{
    parsed->undo = optional(parsed, "undo");
    parsed->sync = optional(parsed, "sync");
    if (parsed->sync && !json_is_array(parsed->sync))
        return error_set(error, ERROR_INVALID, "`sync` must be an array of variable names");
    for (size_t i = 0; i < json_array_size(parsed->sync); i++) {
        const char *name = json_string_value(json_array_get(parsed->sync, i));
        if (!name)
            return error_set(error, ERROR_INVALID, "`sync` must be an array of variable names");
        if (!text_check_name("a variable's name", name, error))
            return false;
    }
    return read_timeout(parsed, now, error) && read_flag(parsed, "atomic", ENTRY_ATOMIC, error);
}

static int64_t count_items(const struct blob *list)
{
    int64_t count = 0;
    const char *end = blob_data(list) + blob_size(list);
    for (const char *item = blob_data(list); item < end; count++) {
        const char *newline = memchr(item, '\n', (size_t)(end - item));
        item = newline ? newline + 1 : end;
    }
    return count;
}

static bool read_parallel(struct parsed_request *parsed, int64_t now, struct error *error)
{
    (void)now;
    const json_t *header = parsed->request->header;
    if (!read_flag(parsed, "each", ENTRY_EACH, error) ||
        !read_flag(parsed, "any", ENTRY_ANY, error) ||
        !field_integer(header, "count", 0, INT64_MAX, &parsed->count, error) ||
        !field_integer(header, "limit", 0, INT64_MAX, &parsed->limit, error))
        return false;
    if (!(parsed->flags & ENTRY_EACH) == !optional(parsed, "count"))
        return error_set(error, ERROR_INVALID, "give either `count` or `each`");
    if (parsed->flags & ENTRY_EACH)
        parsed->count = count_items(parsed->request->payload);
    if (parsed->count == 0 && (parsed->flags & ENTRY_ANY))
        error_set(&parsed->problem, ERROR_INVALID, "a race needs at least one branch");
    if (parsed->count > LIMIT_BRANCHES) {
        error_set(&parsed->problem, ERROR_LIMIT, "%" PRId64 " branches are past the limit of %d",
                  parsed->count, LIMIT_BRANCHES);
        parsed->count = 0;
    }
    return true;
}

static const struct reader {
    const char *name_field;
    bool (*read)(struct parsed_request *parsed, int64_t now, struct error *error);
} readers[] = {
    [KIND_STEP] = {"name", read_step},
    [KIND_SLEEP] = {NULL, read_sleep},
    [KIND_RECEIVE] = {"name", read_receive},
    [KIND_GET] = {"name", NULL},
    [KIND_SET] = {"name", NULL},
    [KIND_LABEL] = {"name", read_label},
    [KIND_BIND] = {"key", NULL},
    [KIND_START] = {"type", read_start},
    [KIND_SEND] = {"name", read_send},
    [KIND_CALL] = {"type", read_start},
    [KIND_SCOPE] = {"name", read_scope},
    [KIND_PARALLEL] = {"name", read_parallel},
};

/* What the operation does that an atomic scope cannot, or NULL. */
static const char *forbidden_in_atomic(const struct parsed_request *parsed)
{
    if (parsed->kind == KIND_SLEEP || parsed->kind == KIND_RECEIVE || parsed->kind == KIND_CALL)
        return entry_kind_name(parsed->kind);
    if (parsed->kind == KIND_STEP && parsed->policy.every != NEVER)
        return "poll";
    return parsed->flags & ENTRY_ONCE ? "run a once step" : NULL;
}

static bool check_nesting(const struct parsed_request *parsed, const struct body *body,
                          struct error *error)
{
    if (parsed->kind >= KIND_SCOPE && body->depth >= LIMIT_SCOPE_DEPTH)
        return error_set(error, ERROR_LIMIT, "scopes are nested past the limit of %d",
                         LIMIT_SCOPE_DEPTH);
    if (!body->synchronized)
        return true;
    const struct entry *around = &body->synchronized->entry;
    if (parsed->sync || (parsed->flags & ENTRY_ATOMIC))
        return error_set(error, ERROR_INVALID,
                         "a synchronized or atomic scope cannot be inside another, \"%s\"; "
                         "name all the variables there",
                         around->name);
    if (entry_has(around, ENTRY_ATOMIC) && forbidden_in_atomic(parsed))
        return error_set(error, ERROR_INVALID, "the atomic scope \"%s\" cannot %s", around->name,
                         forbidden_in_atomic(parsed));
    return true;
}

bool parse_request(struct parsed_request *parsed, enum kind kind, const struct frame *request,
                   const struct body *body, int64_t now, struct error *error)
{
    const struct reader *reader = &readers[kind];
    *parsed = (struct parsed_request){.kind = kind, .request = request, .until = NEVER};
    const char *name = NULL;
    if (reader->name_field &&
        !field_required_name(request->header, reader->name_field, &name, error))
        return false;
    parsed->name = name;
    const char *unreadable = NULL;
    if (!field_flag(request->header, "concurrent", &parsed->concurrent, error) ||
        !field_text(request->header, "unreadable", &unreadable, error) ||
        (reader->read && !reader->read(parsed, now, error)))
        return false;
    if (unreadable)
        error_set(&parsed->problem, ERROR_INVALID, "%s", unreadable);
    return check_nesting(parsed, body, error);
}
