#include "host/flow/parse.h"

#include "common/clock.h"
#include "common/field.h"
#include "common/limits.h"

bool parse_flag(struct parsed_request *parsed, const char *key, enum entry_flag flag,
                struct error *error)
{
    bool set = false;
    if (!field_flag(parsed->request->header, key, &set, error))
        return false;
    if (set)
        parsed->flags |= flag;
    return true;
}

bool parse_duration(const struct parsed_request *parsed, const char *key, int64_t *ms,
                    struct error *error)
{
    return field_integer(parsed->request->header, key, 0, NEVER, ms, error);
}

bool parse_check_time(int64_t time, struct error *error)
{
    return time <= LIMIT_TIME_MS ||
           error_set(error, ERROR_LIMIT, "a timer cannot go past the year 9999");
}

bool parse_timeout(struct parsed_request *parsed, int64_t now, struct error *error)
{
    int64_t timeout = NEVER;
    if (!parse_duration(parsed, "timeout", &timeout, error))
        return false;
    parsed->until = clock_after(now, timeout);
    return timeout == NEVER || parse_check_time(parsed->until, error);
}

json_t *parse_optional(const struct parsed_request *parsed, const char *key)
{
    json_t *value = json_object_get(parsed->request->header, key);
    return json_is_null(value) ? NULL : value;
}

void parse_undo(struct parsed_request *parsed)
{
    parsed->undo = parse_optional(parsed, "undo");
    parsed->flags |= parsed->undo ? ENTRY_UNDO : ENTRY_NO_UNDO;
}

/* Returns what the operation does that an atomic scope forbids, as a verb for the error, or
 * NULL. */
static const char *forbidden_in_atomic(const struct parsed_request *parsed)
{
    if (kind_table[parsed->kind].waits)
        return kind_table[parsed->kind].name;
    if (parsed->kind == KIND_STEP && parsed->policy.every != NEVER)
        return "poll";
    return parsed->flags & ENTRY_ONCE ? "run a once step" : NULL;
}

static bool check_nesting(const struct parsed_request *parsed, const struct body *body,
                          struct error *error)
{
    if (kind_table[parsed->kind].encloses && body->depth >= LIMIT_SCOPE_DEPTH)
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
    if (parsed->lock)
        return error_set(error, ERROR_INVALID,
                         "a lock cannot be taken inside the synchronized or atomic scope \"%s\"; "
                         "take it there, or around it",
                         around->name);
    if (entry_has(around, ENTRY_ATOMIC) && forbidden_in_atomic(parsed))
        return error_set(error, ERROR_INVALID, "the atomic scope \"%s\" cannot %s", around->name,
                         forbidden_in_atomic(parsed));
    return true;
}

bool parse_request(struct parsed_request *parsed, enum kind kind, const struct frame *request,
                   const struct body *body, int64_t now, struct error *error)
{
    const struct kind_rules *rules = &kind_table[kind];
    *parsed = (struct parsed_request){.kind = kind, .request = request, .until = NEVER};
    const char *name = NULL;
    if (rules->name_field && !field_required_name(request->header, rules->name_field, &name, error))
        return false;
    parsed->name = name;
    const char *unreadable = NULL;
    if (!field_flag(request->header, "concurrent", &parsed->concurrent, error) ||
        !field_text(request->header, "unreadable", &unreadable, error) ||
        (rules->parse && !rules->parse(parsed, now, error)))
        return false;
    if (unreadable)
        error_set(&parsed->problem, ERROR_INVALID, "%s", unreadable);
    return check_nesting(parsed, body, error);
}
