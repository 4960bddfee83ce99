/* struct rouse, a place in a workflow: what one call of a user's function sees and leaves behind.
 */
#pragma once

#include "workers/c/attempt.h"
#include "workers/c/offer.h"
#include "workers/c/rouse.h"

#include <setjmp.h>

/* What the places of one run share. */
struct workflow {
    struct run *run;
    pthread_mutex_t lock;
    struct blob **kept; /* everything that user code was given */
    size_t kept_count;
    rouse_undo **undos; /* an undo's value on the wire is its index here */
    size_t undo_count;
};

struct rouse {
    struct workflow *workflow;
    struct rouse_info info;
    int64_t handle;
    struct attempt *attempt; /* in a try or a cleanup */
    bool replaying;          /* the code that is running here has run before */
    atomic_bool busy;        /* an operation is open here */
    struct offer offer;
    json_t *grant; /* for its next operation, or NULL; see grant.h */

    struct blob *output;
    int status;    /* that `message` goes with */
    char *message; /* of the last operation, or of rouse_fail() */
    enum error_code code;
    bool final, certain;

    int calls_after_stop;
    pthread_t thread;
    jmp_buf exit;
};

/* Runs a workflow's function as all of `run`. */
void place_run_workflow(struct run *run, rouse_function *function, void *argument);

/* Runs what `directive` asks for below `parent`, and reports how it went. `function` is the code of
 * a try, cleanup, body or branch. `attempt` is NULL except for the first two. */
void place_obey(const struct rouse *parent, const struct frame *directive, struct attempt *attempt,
                rouse_function *function, void *argument);

/* Leaves the place's function at once, as though it had returned ROUSE_INTERRUPTED. Does nothing on
 * a thread that the user made. */
void place_force_exit(struct rouse *at);

/* Records why an operation failed. `message` may be NULL. */
void place_set_error(struct rouse *at, enum error_code code, int status, const char *message);

/* Keeps a reference to `blob` until the run ends. */
struct rouse_bytes place_keep(const struct rouse *at, struct blob *blob);
const char *place_keep_text(const struct rouse *at, const char *text);

/* Keeps the "headers" of a push or a reply as strings that follow one another: each name, then its
 * value, and at the end an empty name. Returns NULL if it has none. */
const struct rouse_headers *place_keep_headers(const struct rouse *at, const json_t *fields);
int64_t place_register_undo(const struct rouse *at, rouse_undo *undo);
