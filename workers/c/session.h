/* A worker's life on its one connection: it registers, gives each run a thread, and routes replies
 * and pushes until it is retired. librouse and the stock script worker differ only in `execute`. */
#pragma once

#include "common/error.h"
#include "common/map.h"
#include "workers/c/link.h"
#include "workers/c/pool.h"

#include <jansson.h>

struct run;

struct session_options {
    const char *socket;
    const char *type;
    const char *application, *service; /* may be NULL */
    bool wants_input;
    /* Called on the run's thread. It ends with run_finish(), or after run_abandon() or an unload,
     * and leaves nothing of the run executing. */
    void (*execute)(struct run *run, void *argument);
    void *argument;
};

struct session {
    const struct session_options *options;
    char *machine;
    _Atomic json_int_t last_id;
    struct link link;
    /* Under the link's lock: */
    struct pool pool;
    struct map runs;      /* by token */
    struct map exchanges; /* by id */
};

/* Returns true once retired, or false if it could not register. The calling thread only reads, and
 * there are no others before this call or after it. A lost connection ends the process. */
bool session_serve(const struct session_options *options, struct error *error);

/* With the lock: queues a frame that needs no reply. Takes `header`. */
void session_queue(struct session *session, json_t *header);
