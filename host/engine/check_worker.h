/* A worker that takes only a check's replays. It belongs to no pool and owns nothing in the store,
 * so no other part of the host gives it work or waits for it. It is spoken to as any worker is. */
#pragma once

#include "host/base/call.h"
#include "host/store/operation.h"

enum check_verdict {
    CHECK_FITS,
    CHECK_EMPTY, /* nothing is recorded that code could fail to fit, so none was run */
    CHECK_MISFIT,
    CHECK_FAILED, /* the replay crashed or hung, or could not begin */
};

struct check_handlers {
    /* `reason` is NULL unless the instance does not fit or its replay failed. `warnings` is an
     * array of {"kind", "message"}, or NULL. */
    void (*judged)(void *context, const char *id, enum check_verdict verdict, const char *reason,
                   json_t *warnings);
    /* Its code has made the command `op`, which was not carried out. */
    void (*ignored)(void *context, const char *op);
};

struct check_worker_setup {
    const struct address *address;
    const struct config_service *service; /* of the host's present config */
    pid_t starter;    /* the client that starts the worker itself, or 0 for the activator */
    int64_t patience; /* how long code may go without an operation */
    const struct check_handlers *handlers;
    void *context;
};

struct check_worker;

void check_workers_open(struct host *host);
void check_workers_close(struct host *host);

struct check_worker *check_worker_start(struct host *host, const struct check_worker_setup *setup);

/* Ends the worker and all that it runs. No handler is called after this. */
void check_worker_dismiss(struct check_worker *worker);

const char *check_worker_secret(const struct check_worker *worker);
const struct address *check_worker_address(const struct check_worker *worker);

/* Says why the worker cannot go on, or returns NULL if it can. */
const char *check_worker_problem(const struct check_worker *worker);

/* Both are false until the worker has registered. */
bool check_worker_has_room(const struct check_worker *worker);
bool check_worker_idle(const struct check_worker *worker);

/* Replays the instance, and takes its contents. The flow's clock is set back by `age`. */
void check_worker_replay(struct check_worker *worker, struct instance *instance, int64_t age);

/* Answers the request and returns true, if it is such a worker's `register` or belongs to one of
 * its replays. */
bool check_workers_take(struct call *call, const struct frame *request);

/* For a command that would change something. If its caller is code that a check is running, this
 * answers it without carrying it out, and returns true. */
bool check_workers_ignore(struct call *call, const struct frame *request);

/* These report what the activator has said. A secret that is not a check's is ignored. */
void check_workers_started(struct host *host, const char *secret, pid_t pid);
void check_workers_exited(struct host *host, const char *secret, const char *reason);
