#include "host/store/postgres/postgres.h"

#include "common/memory.h"
#include "host/store/postgres/pipeline.h"
#include "host/store/postgres/schema.h"
#include "host/store/postgres/space.h"
#include "host/store/postgres/transaction.h"
#include "host/store/rules/sql.h"

#include <stdlib.h>

struct postgres {
    struct driver driver;
    struct server server;
    struct pipeline pipeline;
    int64_t (*wall_clock)(void);
    int64_t (*monotonic_clock)(void);
};

static struct pipeline *pipeline_of(struct driver *driver)
{
    return &((struct postgres *)driver)->pipeline;
}

static struct server *server_of(struct driver *driver)
{
    return &((struct postgres *)driver)->server;
}

static void begin(struct driver *driver, const struct intent *intent, struct moment *now)
{
    struct postgres *postgres = (struct postgres *)driver;
    if (intent->on_reserve && intent->writes)
        server_space_release(&postgres->server.space, &postgres->server.session,
                             postgres->server.schema);
    if (!postgres->server.session.connection)
        pipeline_end(&postgres->pipeline, false);
    transaction_begin(&postgres->server, intent);
    rows_ask(&postgres->pipeline.rows, intent);
    int64_t time = transaction_await_time(&postgres->server);
    rows_take(&postgres->pipeline.rows, intent);
    *now = (struct moment){postgres->wall_clock ? postgres->wall_clock() : time,
                           postgres->monotonic_clock ? postgres->monotonic_clock() : time,
                           SCHEMA_BOOT};
}

static bool commit(struct driver *driver)
{
    struct pipeline *pipeline = pipeline_of(driver);
    pipeline_flush(pipeline, EVERY_TABLE);
    bool committed = transaction_commit(server_of(driver), pipeline->wrote);
    pipeline_end(pipeline, committed);
    return committed;
}

static const struct value *query(struct driver *driver, enum statement statement,
                                 struct values values)
{
    return pipeline_query(pipeline_of(driver), statement, values);
}

static const struct value *next(struct driver *driver)
{
    return pipeline_next(pipeline_of(driver));
}

static int64_t insert(struct driver *driver, enum statement statement, struct values values)
{
    return pipeline_insert(pipeline_of(driver), statement, values);
}

static void run(struct driver *driver, enum statement statement, struct values values)
{
    pipeline_run(pipeline_of(driver), statement, values);
}

static const struct value *query_text(struct driver *driver, const char *text, struct values values)
{
    return pipeline_query_text(pipeline_of(driver), text, values);
}

static void prefetch(struct driver *driver, enum statement statement, const int64_t *rows,
                     size_t count, struct values values)
{
    pipeline_prefetch(pipeline_of(driver), statement, rows, count, values);
}

static int64_t read_clock(struct driver *driver)
{
    struct postgres *postgres = (struct postgres *)driver;
    return postgres->wall_clock ? postgres->wall_clock() : transaction_clock(&postgres->server);
}

/* A hint is sent outside the batch's transaction. A commit that notifies takes a lock on the whole
 * server, and would hold it while it waited for the disk. */
static void tell(struct driver *driver, const char *hint)
{
    struct server *server = server_of(driver);
    if (!server->session.connection)
        return;
    session_say(&server->session, "SELECT pg_notify(?1, ?2)",
                VALUES(sql_text(server->schema), sql_text(hint)), NULL);
    session_wait(&server->session);
    server->missed_hints |=
        !server->session.connection; /* the detection that follows connects again */
    driver->trouble.code = ERROR_NONE;
}

static int hint_fd(struct driver *driver)
{
    PGconn *connection = server_of(driver)->session.connection;
    return connection ? pq.socket(connection) : -1;
}

static bool take_in(struct driver *driver)
{
    struct session *session = &server_of(driver)->session;
    if (!pq.consumeInput(session->connection))
        session_close(session);
    return session->connection != NULL;
}

static char *hear(struct driver *driver)
{
    struct server *server = server_of(driver);
    PGconn *connection = server->session.connection;
    if (server->missed_hints) {
        server->missed_hints = false;
        return memory_string("");
    }
    char *hint = NULL;
    for (PGnotify *notice; connection && !hint && (notice = pq.notifies(connection));
         pq.freemem(notice))
        if (notice->be_pid != pq.backendPID(connection))
            hint = memory_string(notice->extra);
    return hint;
}

/* The server does not say how much room it has, so only the next commit can tell. */
static bool make_room(struct driver *driver)
{
    struct server *server = server_of(driver);
    server_space_recover(&server->space, &server->session, server->schema);
    return true;
}

static void close_driver(struct driver *driver)
{
    session_close(&server_of(driver)->session);
    error_set(&driver->trouble, ERROR_UNAVAILABLE, "closed");
    pipeline_flush(pipeline_of(driver), EVERY_TABLE);
    pipeline_end(pipeline_of(driver), false);
    transaction_destroy(server_of(driver));
    free(driver);
}

struct driver *postgres_driver(const struct store_options *options)
{
    struct postgres *postgres = memory_zeroed(sizeof *postgres);
    postgres->driver = (struct driver){begin, commit,     query,      next,         insert,
                                       run,   query_text, read_clock, close_driver, prefetch,
                                       tell,  hint_fd,    take_in,    hear,         make_room};
    postgres->wall_clock = options->wall_clock;
    postgres->monotonic_clock = options->monotonic_clock;
    transaction_prepare(&postgres->server, &postgres->driver, options->location, options->lease);
    postgres->server.machine = memory_string(options->machine);
    postgres->server.must_exist = options->must_exist || options->known;
    postgres->server.is_second = options->beside != NULL;
    if (options->beside)
        postgres->driver.tell = NULL;
    pipeline_prepare(&postgres->pipeline, &postgres->server.session);
    return &postgres->driver;
}
