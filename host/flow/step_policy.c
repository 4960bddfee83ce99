#include "host/flow/step_policy.h"

#include "common/backoff.h"
#include "common/clock.h"
#include "common/field.h"
#include "common/limits.h"

#include <string.h>

#define ARGUMENTS_BYTES 1024
#define DEFAULT_BACKOFF 1000
#define DEFAULT_MAX_BACKOFF 300000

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

bool step_policy_parse(struct parsed_request *parsed, int64_t now, struct error *error)
{
    const json_t *header = parsed->request->header;
    struct step_policy *policy = &parsed->policy;
    *policy = (struct step_policy){.backoff = DEFAULT_BACKOFF,
                                   .max_backoff = -1,
                                   .every = NEVER,
                                   .poll_for = NEVER,
                                   .timeout = NEVER,
                                   .stall = NEVER,
                                   .kill_after = NEVER};
    parse_undo(parsed);
    if (!field_text(header, "arguments", &parsed->arguments, error) ||
        !field_integer(header, "retries", 0, INT64_MAX, &policy->retries, error) ||
        !parse_duration(parsed, "backoff", &policy->backoff, error) ||
        !parse_duration(parsed, "max_backoff", &policy->max_backoff, error) ||
        !parse_duration(parsed, "every", &policy->every, error) ||
        !parse_duration(parsed, "for", &policy->poll_for, error) ||
        !parse_duration(parsed, "timeout", &policy->timeout, error) ||
        !parse_duration(parsed, "stall", &policy->stall, error) ||
        !parse_duration(parsed, "kill_after", &policy->kill_after, error) ||
        !field_flag(header, "cleanup", &policy->cleanup, error) ||
        !field_flag(header, "notify", &policy->notify, error) ||
        !field_flag(header, "granted", &(bool){false}, error) ||
        !parse_flag(parsed, "secret", ENTRY_SECRET, error) ||
        !parse_flag(parsed, "once", ENTRY_ONCE, error))
        return false;
    if (policy->max_backoff < 0)
        policy->max_backoff =
            policy->backoff > DEFAULT_MAX_BACKOFF ? policy->backoff : DEFAULT_MAX_BACKOFF;
    if (parsed->arguments && strlen(parsed->arguments) > ARGUMENTS_BYTES)
        return error_set(error, ERROR_LIMIT, "`arguments` is past its limit of %d bytes",
                         ARGUMENTS_BYTES);
    int64_t gap = policy->every != NEVER ? policy->every : policy->backoff;
    return check_policy(parsed, error) && parse_check_time(clock_after(now, gap), error);
}

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

int64_t step_policy_next_try(const struct flow *flow, const struct node *node)
{
    const struct step_policy *policy = &node->step->policy;
    const struct entry *entry = &node->entry;
    if (policy->every != NEVER) {
        int64_t deadline = clock_after(entry->began, policy->poll_for);
        if (flow->now >= deadline)
            return NEVER;
        return earlier(earlier(clock_after(flow->now, policy->every), deadline), LIMIT_TIME_MS);
    }
    if (entry->tries > policy->retries)
        return NEVER;
    uint64_t random = ((flow->options.seed ^ entry_step_hash(entry)) + (uint64_t)entry->tries) *
                      UINT64_C(0x9e3779b97f4a7c15);
    int64_t gap = backoff_delay(policy->backoff, policy->max_backoff, entry->tries, random);
    return earlier(clock_after(flow->now, gap), LIMIT_TIME_MS);
}
