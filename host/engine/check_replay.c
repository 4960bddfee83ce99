#include "host/engine/check_replay.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "host/base/store_client.h"
#include "host/base/timer.h"
#include "host/net/connection.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MOST_WARNINGS 8

static int64_t flow_time(const struct check_replay *replay)
{
    return store_client_now(replay->host) - replay->age;
}

static void drop_flow(struct check_replay *replay)
{
    flow_free(replay->flow);
    replay->flow = NULL;
    replay->heard_at = clock_monotonic();
}

struct check_replay *check_replay_new(struct host *host, struct instance *instance,
                                      struct flow_options options, int64_t age)
{
    struct check_replay *replay = memory_zeroed(sizeof(*replay));
    replay->host = host;
    replay->id = memory_string(instance->id);
    replay->age = age;
    replay->heard_at = clock_monotonic();
    id_random(replay->token);
    options.checking = true;
    struct error error;
    replay->flow = flow_load(instance, &options, flow_time(replay), &error);
    if (!replay->flow) {
        replay->failed = true;
        replay->reason = memory_string(error.message);
    } else if (!flow_check_needed(replay->flow)) {
        replay->empty = true;
        drop_flow(replay);
    }
    return replay;
}

void check_replay_free(struct check_replay *replay)
{
    for (struct call *call; (call = LIST_FIRST(&replay->calls));) {
        LIST_REMOVE(call, in_holder);
        call_drop(call);
    }
    flow_free(replay->flow);
    json_decref(replay->warnings);
    free(replay->reason);
    free(replay->id);
    free(replay);
}

static void keep_warnings(struct check_replay *replay, const struct changes *changes)
{
    for (size_t i = 0; i < changes->warning_count; i++) {
        if (!replay->warnings)
            replay->warnings = json_array();
        if (json_array_size(replay->warnings) < MOST_WARNINGS)
            json_array_append_new(replay->warnings,
                                  json_pack("{s:o,s:o}", "kind",
                                            text_json(changes->warnings[i].kind), "message",
                                            text_json(changes->warnings[i].message)));
    }
}

static void send_answer(struct flow_answer *answer)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the flow hands back the number it was given. */
    struct call *call = (struct call *)(uintptr_t)answer->caller;
    json_t *header = json_incref(answer->frame.header);
    if (answer->last) {
        LIST_REMOVE(call, in_holder);
        call_reply(call, header, answer->frame.payload);
    } else {
        call_more(call, header, answer->frame.payload);
    }
}

/* An answer to `finish` would end the run without an `ended`, so a flow that is over sends none. */
static void send_answers(const struct check_replay *replay, struct flow_decisions *decisions)
{
    for (size_t i = 0; i < decisions->answer_count && !flow_over(replay->flow); i++)
        send_answer(&decisions->answers[i]);
}

static void take_decisions(struct check_replay *replay)
{
    for (bool more = true; more;) {
        struct flow_decisions decisions = {0};
        flow_take(replay->flow, &decisions);
        keep_warnings(replay, &decisions.changes);
        send_answers(replay, &decisions);
        more = flow_check_pretend(replay->flow, &decisions.changes);
        uint64_t taken = decisions.number;
        flow_decisions_clear(&decisions);
        flow_release(replay->flow, taken, flow_time(replay), &decisions);
        send_answers(replay, &decisions);
        flow_decisions_clear(&decisions);
    }
}

static bool review(struct check_replay *replay)
{
    take_decisions(replay);
    if (!flow_check_over(replay->flow))
        return false;
    replay->reason = flow_check_verdict(replay->flow);
    take_decisions(replay);
    drop_flow(replay);
    return true;
}

bool check_replay_request(struct check_replay *replay, struct call *call,
                          const struct frame *request)
{
    const char *op = json_string_value(json_object_get(request->header, "op"));
    if (strcmp(op, "log") == 0) {
        call_reply(call, NULL, NULL);
        return false;
    }
    if (!replay->flow) {
        call_refuse(call, ERROR_OWNERSHIP_LOST, "this replay is over");
        return false;
    }
    if (strcmp(op, "input") != 0 && strcmp(op, "dir") != 0 && strcmp(op, "warn") != 0)
        replay->heard_at = clock_monotonic();
    flow_request(replay->flow, call->has_id ? (uintptr_t)call : 0, request, flow_time(replay));
    if (call->has_id) {
        connection_park(call);
        LIST_INSERT_HEAD(&replay->calls, call, in_holder);
    } else {
        call_drop(call);
    }
    return review(replay);
}

bool check_replay_tick(struct check_replay *replay)
{
    if (!replay->flow)
        return false;
    flow_tick(replay->flow, flow_time(replay));
    return review(replay);
}

void check_replay_fail(struct check_replay *replay, const char *reason)
{
    if (!replay->flow)
        return;
    replay->failed = true;
    replay->reason = memory_string(reason);
    drop_flow(replay);
}

bool check_replay_hangs(const struct check_replay *replay, int64_t patience)
{
    return clock_monotonic() >= clock_after(replay->heard_at, patience);
}

int64_t check_replay_delay(const struct check_replay *replay, int64_t patience)
{
    int64_t hang = timer_delay(clock_after(replay->heard_at, patience), clock_monotonic());
    int64_t tick =
        replay->flow ? timer_delay(flow_next_timer(replay->flow), flow_time(replay)) : NEVER;
    return MIN(hang, tick);
}
