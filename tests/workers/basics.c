/* Workflows of one branch. */
#include "tests/workers/worker.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STEP(...) (&(struct rouse_step_options){__VA_ARGS__})
#define TOO_LARGE (((size_t)16 << 20) + 1)

static int copy_input(struct rouse *at, void *argument)
{
    return rouse_output(at, rouse_input(at).data, rouse_input(at).size);
}

static int echo(struct rouse *at, void *argument)
{
    struct rouse_bytes output;
    for (int i = 0; i < 3; i++)
        ROUSE_TRY(rouse_step(at, "copy", copy_input, NULL, &output, NULL));
    return rouse_output(at, output.data, output.size);
}

static int waits(struct rouse *at, void *argument)
{
    struct rouse_bytes before, message;
    const char *sender;
    int64_t now;
    uint64_t number;
    ROUSE_TRY(rouse_step(at, "before", worker_note, "before", &before, NULL));
    ROUSE_TRY(rouse_now(at, &now));
    ROUSE_TRY(rouse_random(at, &number));
    worker_effect("%" PRId64 " %" PRIu64, now, number);
    ROUSE_TRY(rouse_sleep(at, 1));
    ROUSE_TRY(rouse_sleep_until(at, now));
    int early = rouse_receive(at, "other", 0, NULL, NULL);
    ROUSE_TRY(rouse_receive(at, "go", ROUSE_FOREVER, &message,
                            &(struct rouse_receive_options){.sender = &sender}));
    return rouse_outputf(at, "%s %d %s %s", before.data, early, message.data, sender);
}

static int third_time(struct rouse *at, void *argument)
{
    const struct rouse_info *info = rouse_info(at);
    worker_effect("%" PRId64 " %s", info->attempt, info->key);
    if (strcmp(rouse_input(at).data, "final") == 0)
        return rouse_fail_final(at, "no such account");
    return info->attempt < 3 ? rouse_fail(at, "not yet \xff") : rouse_outputf(at, "lucky");
}

static int try_with(struct rouse *at, const struct rouse_step_options *options)
{
    struct rouse_bytes output;
    ROUSE_TRY(rouse_step(at, "flaky", third_time, NULL, &output, options));
    return rouse_output(at, output.data, output.size);
}

static int retries(struct rouse *at, void *argument)
{
    return try_with(at, STEP(.retries = 5, .backoff = 1, .max_backoff = 2));
}

static int once(struct rouse *at, void *argument)
{
    return try_with(at, STEP(.once = true));
}

static int give_status(struct rouse *at, void *argument)
{
    return (int)strtol(rouse_input(at).data, NULL, 10);
}

static int statuses(struct rouse *at, void *argument)
{
    int status = rouse_step(at, "give", give_status, NULL, NULL, NULL);
    return rouse_outputf(at, "%d %s: %s", status, rouse_error_name(at), rouse_error(at));
}

static int gated(struct rouse *at, void *argument)
{
    ROUSE_TRY(rouse_step(at, "gate", worker_gate, NULL, NULL, NULL));
    return rouse_step(at, "after", worker_note, "after", NULL, NULL);
}

static int watch_for_unload(struct rouse *at, void *argument)
{
    worker_effect("began");
    while (!rouse_unloaded(at))
        usleep(1000);
    worker_effect("noticed");
    return ROUSE_OK;
}

static int watchful(struct rouse *at, void *argument)
{
    ROUSE_TRY(rouse_step(at, "watch", watch_for_unload, NULL, NULL, NULL));
    return rouse_step(at, "after", worker_note, "after", NULL, NULL);
}

static int stubborn(struct rouse *at, void *argument)
{
    while (rouse_receive(at, "go", ROUSE_FOREVER, NULL, NULL) != ROUSE_OK)
        continue;
    return rouse_outputf(at, "%d", getpid());
}

static int counts(struct rouse *at, void *argument)
{
    struct rouse_bytes tally;
    int status = rouse_get(at, "tally", &tally);
    if (status == ROUSE_NOT_FOUND) {
        ROUSE_TRY(rouse_set(at, "tally", rouse_text("one")));
        return rouse_continue(at, &(struct rouse_bytes){"new", 3});
    }
    ROUSE_TRY(status);
    if (strcmp(tally.data, "one") == 0) {
        ROUSE_TRY(rouse_set(at, "tally", rouse_text("two")));
        return rouse_continue(at, NULL);
    }
    return rouse_outputf(at, "%s %s", tally.data, rouse_input(at).data);
}

static int bound(struct rouse *at, void *argument)
{
    struct rouse_bytes message;
    ROUSE_TRY(rouse_bind(at, "customer-7"));
    ROUSE_TRY(rouse_receive(at, "go", ROUSE_FOREVER, &message, NULL));
    return rouse_output(at, message.data, message.size);
}

static int start_in_step(struct rouse *at, void *argument)
{
    return rouse_start(at, "echo", rouse_text("from a step"), NULL,
                       &(struct rouse_start_options){.id = "plain"});
}

static int parent(struct rouse *at, void *argument)
{
    struct rouse_id id;
    struct rouse_bytes result;
    const char *labels[] = {"from=parent", NULL};
    ROUSE_TRY(rouse_start(at, "waits", rouse_text(NULL), &id,
                          &(struct rouse_start_options){.labels = labels}));
    ROUSE_TRY(rouse_send(at, id.text, "go", rouse_text("hello"), NULL));
    ROUSE_TRY(rouse_step(at, "start", start_in_step, NULL, NULL, NULL));
    ROUSE_TRY(rouse_call(at, "echo", rouse_text("child"), &result, NULL));
    ROUSE_TRY(rouse_receive(at, "go", ROUSE_FOREVER, NULL, NULL));
    return rouse_outputf(at, "%s %s", id.text, result.data);
}

static int sleep_at(struct rouse *at, void *outer)
{
    return rouse_sleep(outer ? outer : at, 1);
}

static int print_too_much(struct rouse *at, void *bytes)
{
    return rouse_output(at, bytes, TOO_LARGE);
}

static void report(struct rouse *at, const char *mistake, int status)
{
    worker_effect("%s|%d|%s", mistake, status, rouse_error(at));
}

static int mistakes(struct rouse *at, void *argument)
{
    char *large = calloc(1, TOO_LARGE + 1);
    if (!large)
        abort();
    memset(large, 'x', TOO_LARGE);
    struct {
        struct rouse_step_options known;
        int64_t added;
    } later = {.added = 1};

    report(at, "no name", rouse_step(at, NULL, copy_input, NULL, NULL, NULL));
    report(at, "bad name", rouse_step(at, "\xff", copy_input, NULL, NULL, NULL));
    report(at, "no function", rouse_step(at, "a", NULL, NULL, NULL, NULL));
    report(at, "long text", rouse_step(at, "a", copy_input, NULL, NULL, STEP(.arguments = large)));
    report(at, "large value", rouse_set(at, "a", rouse_text(large)));
    report(at, "large output", rouse_step(at, "large", print_too_much, large, NULL, NULL));
    report(at, "sleep in step", rouse_step(at, "inner", sleep_at, NULL, NULL, NULL));
    report(at, "outer place", rouse_scope(at, "outer", sleep_at, at, NULL));
    report(at, "later option",
           rouse_step_sized(at, "a", copy_input, NULL, NULL, &later.known, sizeof(later)));
    later.added = 0;
    report(at, "later header",
           rouse_step_sized(at, "a", copy_input, NULL, NULL, &later.known, sizeof(later)));
    later.known.retries = -1;
    report(at, "earlier header",
           rouse_step_sized(at, "a", copy_input, NULL, NULL, &later.known,
                            offsetof(struct rouse_step_options, retries)));
    free(large);
    return ROUSE_OK;
}

static int hooked(struct rouse *at, void *argument)
{
    const struct rouse_headers *first = rouse_info(at)->headers, *later;
    ROUSE_TRY(rouse_bind(at, "k"));
    ROUSE_TRY(rouse_receive(at, "go", ROUSE_FOREVER, NULL,
                            &(struct rouse_receive_options){.headers = &later}));
    ROUSE_TRY(rouse_receive(at, "end", ROUSE_FOREVER, NULL, NULL));
    return rouse_outputf(at, "%s %s%s", rouse_header(first, "X-Event"),
                         rouse_header(later, "x-event"),
                         rouse_header(later, "authorization") ?: "");
}

const struct rouse_workflow basics_workflows[] = {
    {"echo", echo},         {"hooked", hooked},     {"waits", waits}, {"retries", retries},
    {"once", once},         {"statuses", statuses}, {"gated", gated}, {"watchful", watchful},
    {"stubborn", stubborn}, {"counts", counts},     {"bound", bound}, {"parent", parent},
    {"mistakes", mistakes}, {NULL, NULL},
};
