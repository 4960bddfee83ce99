/* A worker as the host sees it, from the request to start it until all its processes are gone, and
 * its registration as an owner in the store. */
#pragma once

#include "host/base/call.h"
#include "host/base/counters.h"
#include "host/engine/pool.h"

enum worker_state {
    WORKER_STARTING,
    WORKER_READY,
    WORKER_RETIRING, /* told to go; it holds nothing */
    WORKER_LOST,     /* crashed or being killed; its instances stay locked until it is gone */
    WORKER_GONE,
};

/* Where a worker is in being replaced. */
enum worker_term {
    WORKER_SERVING,
    WORKER_OUTGOING, /* it serves until a new one is ready */
    WORKER_LEAVING,  /* it is given nothing more, and retires once it is empty */
};

enum worker_blame {
    WORKER_CRASHED,   /* its executing instances spend an attempt */
    WORKER_BLAMELESS, /* they do not */
};

struct worker {
    struct pool *pool;
    enum worker_state state;
    enum worker_term term;
    bool newcomer;        /* ready, and has not yet been asked to relieve another */
    char secret[ID_SIZE]; /* empty for one started by hand */
    char owner[ID_SIZE];  /* empty unless registered as an owner */
    bool owner_stored;
    pid_t pid;
    uid_t uid;
    struct connection *connection;
    bool wants_input;

    TAILQ_HEAD(, run) runs; /* those that hold a slot, in the order of loading */
    int running;            /* their number */
    int vacating;           /* of those, the ones that are being unloaded in good order */
    int finishing;          /* runs that have given up their slot, and await their last reply */
    int reserved;           /* slots for which a claim is under way */
    bool alone;             /* it has an instance that is retried apart */

    struct counters *counters; /* its type's */
    int64_t asked_at;          /* by counters_now() */
    int64_t runs_begun;
    int64_t ready_at, idle_since, pinged_at;
    struct timer *idle, *ping, *age;
    char *cause; /* why the host killed it */
    enum worker_blame blame;
    int references;
    TAILQ_ENTRY(worker) in_pool;
};

void workers_open(struct host *host);
void workers_close(struct host *host);

/* Workers that are gone, but that a store operation still refers to, count too. */
size_t workers_count(const struct host *host);

/* `visit` may end the worker that it is given. */
void workers_each(struct host *host, void (*visit)(struct worker *worker, void *context),
                  void *context);

struct worker *worker_ref(struct worker *worker);
void worker_unref(struct worker *worker);

bool worker_by_hand(const struct worker *worker);

/* One that is started by hand, and one that the activator is asked for. */
struct worker *worker_new(struct pool *pool);
void worker_activate(struct pool *pool);

/* Has it drain and retire. */
void worker_see_out(struct worker *worker);

/* Retires it if it has been idle for long enough or the host is stopping. */
void worker_review(struct worker *worker);

/* Revokes its runs and has it killed. One started by hand is only disconnected. */
void worker_kill(struct worker *worker, const char *cause, enum worker_blame blame);

/* Takes `fields`. */
void worker_push(struct worker *worker, const char *push, json_t *fields, struct blob *payload);

/* Whether it is dying or about to be killed, even if the loop has not seen that yet. */
bool worker_doomed(const struct worker *worker);

void worker_leave(struct call *call, const struct frame *request);
void worker_pong(struct call *call, const struct frame *request);

/* News from its connection and from the activator. */
void worker_connected(struct worker *worker, struct connection *connection,
                      const struct caller *caller);
void worker_disconnected(struct worker *worker);
struct worker *worker_by_secret(const struct host *host, const char *secret);
void worker_started(struct worker *worker, pid_t pid);
void worker_exited(struct worker *worker, const char *reason, bool blameless);

/* It cannot run its program. */
void worker_fault(struct worker *worker, const char *reason);
