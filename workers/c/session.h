/* A worker's life on its one connection: it registers, gives each run a thread, and routes replies
 * and pushes until it is retired. librouse and the stock script worker differ only in `execute`. */
#pragma once

#include "common/error.h"
#include "common/frame.h"
#include "common/map.h"
#include "workers/c/link.h"
#include "workers/c/pool.h"

#include <jansson.h>

struct run;

struct session_options {
    const char *socket;
    const char *type;
    /* Whether it can run a type of $ROUSE_TYPES. NULL means that it can run any. */
    bool (*serves)(const char *type, void *argument);
    const char *application, *service; /* may be NULL */
    const char *secret;                /* NULL if started by hand */
    const char *folders;               /* for `dir`; may be NULL */
    bool wants_input;
    bool takes_offers; /* see offer.h */
    bool takes_grants; /* see grant.h */
    bool guest;        /* of an application, whose process must outlive a lost connection */
    /* Outlive the host, if there is a `secret` and the daemon agrees. When the connection is lost,
     * every run is stranded (see run.h), and the session registers with the next host. */
    bool rejoins;
    /* Called on the run's thread. It ends with run_finish(), after run_abandon() or an unload, or
     * when a stranded run has no try left, and leaves nothing of the run executing. */
    void (*execute)(struct run *run, void *argument);
    void *argument;
};

struct session {
    const struct session_options *options;
    char *machine;
    json_t *types; /* those that it offers to serve, or NULL if it was started for one */
    _Atomic json_int_t last_id;
    struct link link;
    struct frame_reader reader;
    int daemon_fd; /* a pidfd of the activator if the session rejoins, or -1 */
    /* Under the link's lock: */
    bool registered; /* with the host at the other end of the link */
    struct pool pool;
    struct map runs;      /* by token */
    struct map exchanges; /* by id */
};

/* Connects and registers, or returns NULL. `options` must outlive the session. */
struct session *session_open(const struct session_options *options, struct error *error);
void session_close(struct session *session);

/* Returns true once retired. The calling thread only reads, and the session has no others before
 * this call or after it. A lost connection ends the process, unless the session rejoins and
 * a new host takes it. A guest instead stops its runs, waits for them, and returns false. */
bool session_read(struct session *session, struct error *error);

/* All three in turn. */
bool session_serve(const struct session_options *options, struct error *error);

/* From any thread: asks to be retired. */
void session_leave(struct session *session);

/* With the lock: queues a frame that needs no reply. Takes `header`. */
void session_queue(struct session *session, json_t *header);
