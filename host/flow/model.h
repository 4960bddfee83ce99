/* The state that the flow rules share: a tree of nodes, one for each operation, and the bodies of
 * user code that are running under them. Outside this folder, only its unit tests may use it. */
#pragma once

#include "common/map.h"
#include "host/flow/entry.h"

#include "host/flow/flow_types.h"
#include <sys/queue.h>

struct flow;

TAILQ_HEAD(node_list, node);

/* How a step is tried again. */
struct step_policy {
    int64_t retries, backoff, max_backoff;
    int64_t every, poll_for;            /* NEVER when absent */
    int64_t timeout, stall, kill_after; /* of each try; NEVER when absent */
    bool notify;                        /* tell a running try of an interruption */
    bool cleanup; /* it has code to run after a try that failed or was cut off */
};

/* What a step needs from the time that it is opened until it is answered. */
struct open_step {
    struct node *node;
    struct step_policy policy;
    char *progress; /* the last that any of its tries reported, or NULL */
    bool noted;     /* the store has a note of it */
    bool cut_off;   /* the note is of a try that was lost with an earlier run */

    /* The rest describes the try or cleanup that is running. */
    bool cleaning;
    bool interrupted, stopped; /* what it has been told */
    bool must_end;             /* `cancel --now` or the deadline has reached it */
    int64_t began, noted_at;
    /* When something is next to be done about it, or NEVER. */
    int64_t note_at, interrupt_at, stall_at, stop_at, overrun_at, overdue_at;
    TAILQ_ENTRY(open_step) running_link;
};

/* A write, start or send that an atomic scope holds back. */
struct deferred {
    struct node *node;
    struct action action;
};

/* An operation that has not begun, because the scope around it waits for its variables. */
struct put_off {
    struct frame request;
    /* Begins it and frees this. It is called when the wait ends, or at an interruption. */
    void (*take_up)(struct flow *flow, struct node *node);
};

/* What an open call needs in order to start another child. */
struct retried_call {
    struct frame request;
    int64_t backoff;
};

/* What a scope, a parallel or the finish needs beyond a node. */
struct group {
    struct node **undos_due; /* the undos still to run, oldest first */
    size_t undos_due_count;
    /* The parallel whose branches are being undone side by side, or NULL. Its undos begin at
     * `undos_from`, and are sorted by branch. */
    const struct node *undoing;
    size_t undos_from;
    int64_t undos_running;

    struct deferred *deferred;
    size_t deferred_count;
    struct map written; /* variable name to the newest deferred `set` */

    struct node **put_off; /* the operations inside that have waited for its variables */
    size_t put_off_count;

    int64_t next_branch, running;
    size_t next_item;  /* where the next branch's item begins in the node's data */
    struct map shared; /* variable name to the branches that have used it */
};

struct node {
    struct entry entry;
    struct blob *data;
    size_t left_bytes; /* unless 0, `data` is left in the store, and has this size */
    int64_t number;    /* 0 until it is recorded */
    size_t bytes;      /* what it adds to the journal's size */

    struct node *parent;
    struct node **children; /* those that are recorded, by number */
    size_t child_count;
    size_t unvisited; /* children that this run is expected to come to and has not */

    bool loaded;        /* it was in the journal when this run began */
    bool advanced;      /* this run has changed it, and not just replayed it */
    bool visited;       /* this run has come to it */
    bool passed_all;    /* its code has ended, and could have come to all its records first */
    bool dirty;         /* it is to be written with the next save */
    bool spent;         /* its data is of no more use, and is freed once it is not dirty */
    bool undone;        /* its undo had finished when this run began */
    int unreached_once; /* completed once steps, itself or inside it, that this run has not come to
                         */

    /* These are used while its call is open. */
    bool open, concurrent;
    bool together; /* it has been open together with another concurrent operation */
    bool busy;     /* it waits for the store or for the next run, so the instance is not idle */
    bool locked;
    bool awaits_key, keeps_key; /* it is among the `waiting` or the `kept` of struct key_locks */
    bool may_have_begun;        /* it is a step, and a lost run may have begun its next try */
    bool withdrawn;
    bool output_kept; /* it is a step that has just completed, and its caller has the output */
    uint64_t caller;
    int64_t request;        /* the `id` of that call */
    int64_t answers_before; /* its body's `answers`, less one that may have won a race with it */
    TAILQ_ENTRY(node) open_link;
    size_t timer_slot;       /* from 1; 0 when it has no timer */
    int64_t due;             /* when that timer comes */
    struct node_list *queue; /* where it waits for a lock */
    TAILQ_ENTRY(node) queue_link;
    struct place *places; /* where a receive waits: one for each of its names */
    size_t place_count;
    json_t *looked_through; /* by name: how far a `fresh` receive has been supplied with messages */
    struct node *reply;     /* of a receive that took a question: the last that was made to it */
    struct node *question;  /* see question_take() */
    struct open_step *step;
    struct put_off *put_off;
    struct retried_call *retried_call;

    struct body *body;
    struct group *group;

    json_t *undo;
    TAILQ_ENTRY(node) undo_link;
    struct node_list undos; /* the completed steps and scopes inside it that have an undo */
};

/* See offer.h. */
struct offer {
    size_t first, count; /* the children of the body's node that its code may take */
    size_t most;         /* in the next offer, or 0 before the first has been closed */
};

/* See grant.h. */
struct grant {
    json_t *name; /* of the step; NULL if nothing is granted */
    int64_t handle, given;
};

/* The newest answer that wakes code, which is the only one that may get a grant. */
struct last_wake {
    uint64_t caller;
    int64_t handle;
};

/* User code that runs under a handle: the workflow, a scope, a branch, an undo or a step's try. */
struct body {
    size_t undo_index; /* of an undo: its place in `undos_due` */
    struct node *node;
    int64_t handle;
    int depth;
    struct node *synchronized; /* the synchronized or atomic scope that it is in, or NULL */

    struct node_list open;
    struct map occurrences;
    bool busy;
    bool executing; /* it is not a step's, and its code waits for nothing */
    bool held;      /* it has made a call that is left for the next run */
    bool had_concurrent;
    bool refused; /* a call has been, since its newest operation was opened */
    struct offer offer;
    struct grant grant;
    int64_t opened_after; /* the last turn that had gone when it opened its newest operation */

    size_t waiting_wakes; /* its answers that wait for their turn */
    bool awake;           /* one has been sent, and its code has not come to rest */
    struct node *last_answered;
    int64_t answers; /* how many of its operations have been answered */
    /* The last of them may have been answered before the code could open its rivals in a race. */
    bool answered_at_once;

    /* The last run crashed, and may have begun this body's next step without recording it. */
    bool step_may_have_begun;

    enum interruption interruption;          /* the first that reached this body */
    enum interruption returned_interruption; /* the first that a call has returned to its code */
    int interrupted_calls;
    bool warned_not_run;

    char *failure; /* of the last call, if it failed */
    int64_t failure_status;
    char *earlier_failure; /* of the last call that failed with ERROR_FAILED */

    bool ending;      /* its code has returned */
    bool ended;       /* and all that it left open has been answered */
    bool own_failure; /* the code failed by itself, and did not pass on its last call's failure */
    int64_t status;
    char *message;
};

struct journal {
    struct node **nodes; /* recorded or not */
    size_t node_count;
    struct node **records; /* by number, from 1 */
    size_t record_count;
    struct map keys;
    struct node **dirty;
    size_t dirty_count;
    size_t bytes;
    size_t kept_values_bytes; /* of the payloads under ENTRY_VALUE_KEPT, which `bytes` leaves out */
    size_t left_bytes;        /* of the payloads that are left in the store */
    bool may_want;            /* replay may yet come to one of those */
    int64_t last_end_order, last_turn;
    bool ordered; /* every record that needs a turn has one */
};

/* See order.h. */
struct order {
    struct wake *heap; /* the answers that wait, by turn */
    size_t count, capacity;
    size_t bytes; /* of their payloads */
    int64_t *due; /* the turns that were loaded, in order */
    size_t due_count, next_due;
    int64_t passed; /* the highest turn that has gone */
    int64_t skips;  /* how often a loaded turn has been given up */

    int64_t sent, concurrent_sent;
    struct body *woken; /* by the last that was sent; NULL if that answered a concurrent call */
    int64_t awake;      /* how many bodies are */
    bool settles;       /* the library sends `settled` */
    int64_t settled;    /* for this many of those that were sent */

    int64_t woken_at, called_at; /* the last answer, and the last concurrent call; or 0 */
    int64_t waiting_since;       /* when the next answer was ready to go, or 0 */
    int64_t slow_ms;             /* see SLOW_CODE_ALLOWANCE_MS */
    int64_t review_at;           /* when its wait ends, or NEVER */
};

/* See catch_up.h. */
struct catch_up {
    struct node **steps;
    size_t count;
    int64_t until; /* 0 until a step has had to wait */
};

struct timers {
    struct node **heap;
    size_t count, capacity;
};

/* Which messages are in memory: all those up to `through`, and all those past `left_through`. */
struct known {
    int64_t through, left_through;
};

struct inbox {
    struct map names;                  /* each message name to its queue of messages and receives */
    TAILQ_HEAD(, named_queue) awaited; /* those in which a receive waits, oldest first */
    size_t awaited_count;
    int64_t last_message;
    struct known known; /* of the names that have no queue */
    bool any_left;      /* a message of some name has been left in the store */
    size_t bytes;       /* of the messages in memory */
};

struct variables {
    struct map names; /* to what is known of each; see variables.c */
    bool others_left; /* the store may have some that are not among those */
    size_t bytes;     /* of the values in memory */
};

/* See fetch.h. */
struct fetch {
    STAILQ_HEAD(, parked) parked;
    size_t parked_bytes;
    size_t expected_bytes; /* room that is kept for the first supply */
    struct mail *outcomes; /* without their payloads; those from `next_outcome` on are still due */
    size_t outcome_count, next_outcome;
    bool outdated; /* what was last asked for may have changed since */
};

struct locks {
    struct map names;
    size_t held;
    bool all_held;
    struct node_list want_all;   /* scopes that need every variable, while some are held */
    struct node_list behind_all; /* scopes that wait because one scope holds every variable */
    struct node **restored;      /* the scopes that had their variables at the load */
    size_t restored_count;
};

/* See key_lock.h. */
struct key_locks {
    struct node_list waiting; /* the open scopes that have asked for a lock, and do not hold it */
    struct node **kept;       /* the interrupted scopes that have kept one for their undos */
    size_t kept_count;
};

struct flow {
    struct starter starter;
    char *id, *incarnation;
    char *folder;                /* NULL until the instance is pinned */
    char *trace, *message_trace; /* see tracing.h */
    struct blob *input;
    struct flow_options options;
    bool crashed, cancelled, cancelled_now, draining;
    bool overdue;     /* it has given up on a try that may still be executing */
    bool timed_out;   /* the instance's deadline has passed */
    int64_t deadline; /* NEVER if it has none, or once it has passed */
    int64_t now;

    struct node *root;
    struct journal journal;
    struct timers timers;
    struct inbox inbox;
    struct locks locks;
    struct key_locks key_locks;
    struct order order;
    struct last_wake last_wake;
    struct catch_up catch_up;
    struct variables variables;
    struct fetch fetch;
    size_t retried_call_bytes;

    struct map bodies; /* by handle, until they end */
    int64_t next_handle;
    size_t busy;        /* how many bodies and nodes are busy */
    size_t executing;   /* how many bodies are */
    int64_t busy_until; /* see CONCURRENT_BUSY_MS in body.c; NEVER when it does not apply */

    TAILQ_HEAD(, open_step) running; /* the steps that have a try or a cleanup running */
    struct timers try_timers;        /* of those steps, which have none in `timers` meanwhile */
    struct map notes; /* by key: those that were loaded, until their steps are opened */

    /* These are used only when the run is stranded. */
    struct map rejoined;         /* each step's key to its node */
    struct map recorded_handles; /* of the tries whose rejoin was a conflict */

    bool accepts_changes;
    struct map displaced; /* once steps that now answer other arguments, by their own */
    bool forces_changes;  /* also where a once step is passed over, or an undo is lost */
    bool needs_force;     /* it is suspended for one of those */
    int64_t *acceptances; /* the numbers of the inbox items that accepted the changes */
    size_t acceptance_count;

    struct map digests; /* the loaded records, by scope, name and digest, once one has differed */
    bool digests_listed;
    size_t changed_arguments;

    struct flow_decisions decisions;
    uint64_t taken; /* how many sets of decisions have been */

    /* How the run ends. */
    enum instance_status status; /* executing until it is suspended or finished */
    enum suspension suspension;
    struct node *oldest_in_doubt;
    char *reason;
    uint64_t finish_caller;
    struct blob *result; /* or the new input, when it starts over */
    bool starts_over;
};

/* The flow waits for code in real time, also while a test holds the clock still. These give the
 * present in that time, and turn such a time into one of the clock. */
int64_t model_real_now(const struct flow *flow);
int64_t model_clock_time(const struct flow *flow, int64_t real);

/* Frees the node with its body and its group, but not its children. */
void model_free_node(struct node *node);

void model_free_step(struct node *node);

/* `body` may be NULL. */
void model_free_body(struct body *body);

/* Drops all that an atomic scope is holding back. */
void model_discard_deferred(struct group *group);
