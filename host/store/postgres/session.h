/* The connection to the server, as a pipeline: commands queue, and one wait collects them all.
 * Failures go to the driver's `trouble` and `retry`, and nothing is sent while there is trouble. */
#pragma once

#include "common/map.h"
#include "host/store/postgres/array.h"

struct session {
    struct driver *driver;
    char *uri, *shown;
    int64_t silence;  /* after so many ms without a packet, the server is taken to be gone */
    int64_t patience; /* after so many ms without an answer, it is taken to be hung */

    PGconn *connection; /* NULL while closed */
    int64_t generation; /* counts the connections */
    bool pooled;        /* each transaction may get another of the server's processes */
    bool hung;          /* the last connection was given up for want of an answer */
    bool unreplicated;  /* the server gave up a commit's wait for its synchronous standby */
    size_t unflushed;   /* the bytes of parameters that libpq may still hold */
    int64_t sent;       /* the bytes of parameters in this transaction, which add to the patience */

    struct map commands; /* by text */
    int64_t names;
    struct awaited *awaited;
    size_t awaited_count;
};

bool session_open(struct session *session);
void session_close(struct session *session);
void session_destroy(struct session *session);

bool session_troubled(const struct session *session);

/* Sets the driver's trouble, unless it has some already. Returns false. */
bool session_fail(struct session *session, enum error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Returns the command for a text. It lasts as long as the session. */
struct command *session_command(struct session *session, const char *text);

/* The next wait fills `into`, unless that is NULL or the command fails. */
void session_send(struct session *session, struct command *command, struct values values,
                  struct grid *into);
void session_say(struct session *session, const char *text, struct values values,
                 struct grid *into);

/* Waits for all that was sent. Returns false if there is trouble, and closes a connection that was
 * lost. */
bool session_wait(struct session *session);

/* Runs a command, outside any transaction, that Rouse can do without. Returns false if the role may
 * not run it, and then does not try it again on this connection. */
bool session_try(struct session *session, const char *text);

/* Waits, and then runs a text of several statements. */
bool session_script(struct session *session, const char *script);

/* Ends any transaction without effect, whatever the trouble. */
void session_roll_back(struct session *session);
