/* A worker as the host sees it, from the request to start it until all its processes are gone. */
#pragma once

#include "host/base/call.h"
#include "host/base/counters.h"
#include "host/engine/pool.h"
#include "host/flow/forecast.h"

enum worker_state {
    WORKER_STARTING,
    WORKER_AWAY, /* it has outlived the last host, and has yet to register with this one */
    WORKER_READY,
    WORKER_RETIRING, /* it holds nothing, and has been told to exit */
    WORKER_LOST,     /* it crashed or is being killed; its instances stay locked until it is gone */
    WORKER_GONE,
};

/* How far the replacement of a worker has come. */
enum worker_stage {
    WORKER_SERVING,  /* it is not being replaced */
    WORKER_OUTGOING, /* it serves until a new one is ready */
    WORKER_LEAVING,  /* it is given nothing more, and retires once it is empty */
};

/* Whether the instances that were executing in a lost worker spend an attempt. */
enum worker_blame {
    WORKER_CRASHED,
    WORKER_BLAMELESS,
};

/* The runs that are in the worker. Only run.c writes this. */
struct worker_slots {
    TAILQ_HEAD(, run) runs; /* those that hold a slot, in the order of loading */
    int running;            /* their number */
    int vacating;           /* of those, the ones that are being unloaded in good order */
    int finishing;          /* runs that have given up their slot, and await their last reply */
    int pinned;             /* runs whose instance no other machine may take */
    int64_t begun;          /* over the worker's whole life */
    bool apart;             /* one of the runs must have the worker to itself */
};

/* The claims that are under way for the worker. Only dispatch.c writes this. */
struct worker_claims {
    int slots;
    bool apart; /* one is for an instance that must have the worker to itself */
};

/* The worker's registration in the store for one of its types. */
struct worker_owner {
    struct worker *worker;
    struct work *work;
    char id[ID_SIZE];
    bool stored; /* only lease.c writes this */
};

/* How the worker's owners stand. Only lease.c writes this. */
struct worker_lease {
    bool held;   /* they live on the lease: from its registration until they are dropped */
    bool stored; /* one at least is in the store */
    bool spared; /* the activator has been told not to kill it when the lease lapses */
};

/* Only worker_recycle.c writes this. */
struct worker_recycle {
    enum worker_stage stage;
    bool paired; /* it has had its one chance to take an outgoing worker's place */
};

/* For a worker that has outlived the last host. Only handover.c writes this. */
struct worker_handover {
    size_t adopting;   /* how many of its owners' runs are being read from the store */
    struct call *call; /* its `register`, which waits for that */
    json_t *tokens;    /* of the runs that it said it has */
};

/* What a worker has asked to be sent with its runs. */
struct worker_terms {
    bool wants_input, takes_offers, takes_grants;
};

/* Only worker.c writes these fields, apart from the parts that name another writer. */
struct worker {
    struct pool *pool;
    enum worker_state state;
    char secret[ID_SIZE]; /* empty for one that was started by hand */
    pid_t pid;
    uid_t uid;
    struct connection *connection;
    char token_key[ID_SIZE];  /* opens the token of each of its runs */
    struct forecast forecast; /* the flows of its runs write this */
    struct worker_terms terms;
    bool rejoins; /* it can outlive this host */

    struct worker_owner *owners; /* fixed once it has registered; written by worker_types.c */
    size_t owner_count;
    struct worker_slots slots;
    struct worker_claims claims;
    struct worker_lease lease;
    struct worker_recycle recycle;
    struct worker_handover handover;

    struct counters *counters;               /* of its pool's first type */
    int64_t asked_at;                        /* in monotonic microseconds */
    int64_t ready_at, idle_since, pinged_at; /* in monotonic milliseconds */
    struct timer *idle, *ping, *age;
    char *cause; /* why the host killed it */
    enum worker_blame blame;
    int references;
    TAILQ_ENTRY(worker) in_pool;
};

void workers_open(struct host *host);
void workers_close(struct host *host);

/* Counts the workers, including those that are gone while a store operation still refers to them.
 */
size_t workers_count(const struct host *host);

/* `visit` may end the worker that it is given. */
void workers_each(struct host *host, void (*visit)(struct worker *worker, void *context),
                  void *context);

/* Finds the worker that was started with this secret, or returns NULL. */
struct worker *worker_by_secret(const struct host *host, const char *secret);

struct worker *worker_ref(struct worker *worker);
void worker_unref(struct worker *worker);

/* Whether somebody other than the activator started it. */
bool worker_by_hand(const struct worker *worker);

/* Adds a worker that was started by hand. */
struct worker *worker_new_by_hand(struct work *work);

/* After a reload, moves a worker that was started by hand to the pool that now has its work. */
void worker_follow_work(struct worker *worker, void *unused);

/* Adds a worker, and asks the activator to start it. */
void worker_activate(struct pool *pool);

/* Adds a worker that has outlived the last host. `keep` is what that host left with the activator.
 */
struct worker *worker_adopt(struct pool *pool, const char *secret, pid_t pid, const json_t *keep);

/* Gives an adopted worker ping_timeout to register again. */
void worker_await(struct worker *worker);

/* Whether the worker has registered and has not been lost or retired since. */
bool worker_alive(const struct worker *worker);

/* Whether the worker must be emptied within stop_timeout, because the daemon is stopping, or is
 * restarting and the worker cannot outlive that. */
bool worker_must_stop(const struct worker *worker);

/* Sets the monotonic time from which idle_timeout counts. */
void worker_set_idle_since(struct worker *worker, int64_t since);

/* Retires the worker if it has been idle for long enough, or the host is stopping. */
void worker_review(struct worker *worker);

/* Revokes the worker's runs and has it killed. One that was started by hand is only disconnected.
 */
void worker_kill(struct worker *worker, const char *cause, enum worker_blame blame);

/* The same, with SIGTERM and kill_grace before the SIGKILL, and at no cost to its instances. */
void worker_stop(struct worker *worker, const char *cause);

/* Drains a worker that may still be running a try which was given up on. It is killed if this host
 * ends first, since the next would not know of that try. */
void worker_condemn(struct worker *worker);

/* Kills a worker that has said that it cannot run its program. That counts as a failed start. */
void worker_fault(struct worker *worker, const char *reason);

/* Sends the worker a push, if it is connected. Takes `fields`, which may be NULL. */
void worker_push(struct worker *worker, const char *push, json_t *fields, struct blob *payload);

/* Whether the worker is dying or about to be killed, even if the loop has not seen that yet. */
bool worker_doomed(const struct worker *worker);

/* These report what has happened on the worker's connection. worker_registered() answers `call`,
 * and its `types` are as for worker_types_agree(). */
void worker_connected(struct worker *worker, struct connection *connection);
void worker_registered(struct worker *worker, struct call *call, struct worker_terms terms,
                       bool rejoins, const json_t *types);
void worker_answered_ping(struct worker *worker);
void worker_disconnected(struct worker *worker);

/* These report what the activator has said of the worker's process. */
void worker_started(struct worker *worker, pid_t pid);
void worker_exited(struct worker *worker, const char *reason, bool blameless);
