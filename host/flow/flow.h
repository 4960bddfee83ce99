/* The flow rules for one run of one instance: requests, the inbox and the time go in; changes to
 * save and answers to send come out. They read no clock, keep no global state, and do no I/O but
 * logging. docs/protocol.md defines the requests and their answers.
 *
 * A flow runs ahead of the store. The caller saves each set of decisions in order, and sends its
 * answers only once it and all earlier sets are committed. Any prefix of those saves is a state
 * that the next load can go on from, so a flow may be dropped at any moment. */
#pragma once

#include "common/frame.h"
#include "common/instance.h"
#include "host/flow/flow_types.h"

struct flow;

/* Takes the contents of `instance`, and leaves it zeroed. NULL if the journal cannot be read. */
struct flow *flow_load(struct instance *instance, const struct flow_options *options, int64_t now,
                       struct error *error);
void flow_free(struct flow *flow);

/* Adds the first recorded outcomes to the `run` push, which must own its payload. Call it before
 * any request. */
void flow_offer(struct flow *flow, struct frame *push);

/* Adds a grant of the next try to an answer, if one is due, and says whether it did. Call it as the
 * answer is sent, and only if nothing is known that would keep a step from beginning. The `run`
 * push counts as an answer to the caller 0. The worker may take the grant during `life`. */
bool flow_grant(struct flow *flow, const struct flow_answer *answer, struct flow_span life,
                int64_t now);

/* Accepts any request that docs/protocol.md lists under "Operations", `end` and `finish` included.
 * A faulty request is answered with an error. `caller` comes back in the request's answers; 0 means
 * that none is wanted. An `end` gets an empty last answer. */
void flow_request(struct flow *flow, uint64_t caller, const struct frame *request, int64_t now);

/* Takes the contents of `item`. Each item of the inbox must be delivered once, in order of
 * number. */
void flow_deliver(struct flow *flow, struct mail *item, int64_t now);

/* Whether it cannot go on without something that is left in the store. The caller then saves the
 * decisions so far, has the store look up flow_wants() after those saves, and calls flow_supply().
 * Only one such look-up may be under way. */
bool flow_waits_for_store(const struct flow *flow);

/* Returns a new array, which may be empty. */
struct want *flow_wants(struct flow *flow, size_t *count);

/* Takes the contents of `supplies`, which answer the first `count` of `wants`. */
void flow_supply(struct flow *flow, const struct want *wants, struct supply *supplies, size_t count,
                 int64_t now);

/* Cancels the instance. A second call does no harm. */
void flow_cancel(struct flow *flow, int64_t now);

/* Cancels it, and also stops the running tries that are not part of an undo. */
void flow_cancel_now(struct flow *flow, int64_t now);

/* Adds a note of every running try to the decisions, for a run that is about to be cut off. */
void flow_note_tries(struct flow *flow);

/* Adds a warning to the decisions. */
void flow_warn(struct flow *flow, const char *kind, const char *message);

/* Names the step, scope or branch that has `handle`, as "each/3/upload". Returns a new string, or
 * NULL at the top of the workflow and for a handle that is not in use. */
char *flow_name_handle(const struct flow *flow, int64_t handle);

/* Call it once flow_next_timer() has come. */
void flow_tick(struct flow *flow, int64_t now);

/* From now on no step begins: the ones that are running are recorded, and other calls wait, except
 * a `finish` that needs no undo. */
void flow_drain(struct flow *flow);

/* Moves out all that was decided since the last call. */
void flow_take(struct flow *flow, struct flow_decisions *decisions);
void flow_decisions_clear(struct flow_decisions *decisions);

/* Gives the answers that were kept back until their turn, and are to be sent at once. The sets of
 * decisions up to number `saved` are committed, and their answers sent. Call it after each
 * flow_take() and each commit. */
void flow_release(struct flow *flow, uint64_t saved, int64_t now, struct flow_decisions *released);

/* Whether every answer that needs a turn has one, which is so unless release 1.0 began the journal.
 */
bool flow_ordered(const struct flow *flow);

/* The instance's trace, or NULL. */
const char *flow_trace(const struct flow *flow);

/* The host calls the functions from here to flow_over() after every request, so they take constant
 * time. */

/* Roughly how much memory it holds. */
size_t flow_bytes(const struct flow *flow);

/* The earliest time at which a tick would do something, or NEVER. */
int64_t flow_next_timer(const struct flow *flow);

/* Whether a step's try or cleanup has been handed out and not ended. */
bool flow_step_running(const struct flow *flow);

/* Whether code outside any step is executing. Code whose call is open, or is held back by a drain,
 * is not. A stranded flow cannot tell, and says that it is. */
bool flow_code_running(const struct flow *flow);

/* Whether the flow has given up on a try that may still be executing. It then begins nothing more,
 * and the instance must not be loaded again while the worker may be running that try. */
bool flow_overdue(const struct flow *flow);

/* Returns INSTANCE_IDLE when every branch waits for a timer, a message, a child or a lock, so that
 * nothing happens before a tick, a delivery or a cancel. Suspended and finished are final, and are
 * reported only when no step is running. */
enum instance_status flow_status(const struct flow *flow);

/* Whether this run is over: the instance is suspended or finished, or starts over. The `finish`
 * request, if there was one and the instance is finished, has had its last answer. */
bool flow_over(const struct flow *flow);

/* Fills in all of `standing`, in time linear in the number of distinct names waited for. */
void flow_standing(const struct flow *flow, struct standing *standing);

/* Does the same in constant time, by giving only the first 100 of those names. */
void flow_standing_briefly(const struct flow *flow, struct standing *standing);

/* These four are for a flow that is `checking`. This one says whether anything is recorded that
 * code could fail to fit. */
bool flow_check_needed(const struct flow *flow);

/* Stands in for the store: gives success to those actions in `changes` that new code may insert
 * anywhere. Returns true if there were any, so that there are new decisions to take. */
bool flow_check_pretend(struct flow *flow, const struct changes *changes);

/* Whether the code has replayed as much as it is going to. */
bool flow_check_over(const struct flow *flow);

/* Returns why the code does not fit, as a new string, or NULL. It may add a warning. */
char *flow_check_verdict(struct flow *flow);

/* A record as `history` gives it, without its payload: a new object. A step's key is made
 * from `incarnation`, and is null if that is NULL. */
json_t *flow_describe(const struct record *record, const char *incarnation);

/* A record's entry as a saved history gives it: a new object, or NULL. If `*secret` is set, the
 * payload must be left out. */
json_t *flow_export(const struct record *record, bool *secret);
