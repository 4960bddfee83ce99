/* One instance in a check: a run whose flow is only checking, and whose saves go nowhere. */
#pragma once

#include "common/id.h"
#include "host/base/call.h"
#include "host/flow/flow.h"

/* Only check_replay.c writes these fields. */
struct check_replay {
    struct host *host;
    char *id;
    char token[ID_SIZE];
    struct flow *flow;      /* NULL once it has been judged */
    struct call_list calls; /* its open operations */
    int64_t age;            /* how far the flow's clock is set back */
    int64_t heard_at;       /* the monotonic time of its last operation */

    bool empty, failed;
    char *reason;     /* why it does not fit, or failed; or NULL */
    json_t *warnings; /* an array of {"kind", "message"}, or NULL */
};

/* Takes the contents of `instance`. One that need not or cannot be replayed is judged at once. */
struct check_replay *check_replay_new(struct host *host, struct instance *instance,
                                      struct flow_options options, int64_t age);
void check_replay_free(struct check_replay *replay);

/* Both return true if the replay has been judged just now, so that its code is to be unloaded. */
bool check_replay_request(struct check_replay *replay, struct call *call,
                          const struct frame *request);
bool check_replay_tick(struct check_replay *replay);

/* Does nothing to one that has been judged. */
void check_replay_fail(struct check_replay *replay, const char *reason);

/* Whether it has gone for `patience` without an operation, or without ending once it was judged. */
bool check_replay_hangs(const struct check_replay *replay, int64_t patience);

/* How long until it needs a tick, or hangs. */
int64_t check_replay_delay(const struct check_replay *replay, int64_t patience);
