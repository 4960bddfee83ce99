#include "host/store/postgres/transaction.h"

#include "common/clock.h"
#include "common/hash.h"
#include "common/location.h"
#include "common/log.h"
#include "common/memory.h"
#include "host/store/postgres/schema.h"
#include "host/store/rules/sql.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    LEAST_LIMIT_MS = 400,
    LEAST_SILENCE_MS = 2000,
    MOST_SILENCE_MS = 10000,
    LONGEST_PAUSE_MS = 1000,
    SETTLE_PAUSE_US = 50000,
};

/* Plans are made once, perhaps while the tables are empty, so these settings allow only the kinds
 * of plan that stay fast as tables grow. */
static const char settings[] =
    "SELECT count(set_config(name, value, ?1)) FROM (VALUES"
    " ('search_path', quote_ident(?2)), ('application_name', 'roused ' || ?3 || 'ms'),"
    " ('idle_in_transaction_session_timeout', ?3), ('lock_timeout', ?4), ('statement_timeout', "
    "'0'),"
    " ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on')),"
    " ('client_min_messages', 'warning'),"
    " ('tcp_keepalives_idle', '60'), ('plan_cache_mode', 'force_generic_plan'), ('jit', 'off'),"
    " ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('enable_hashjoin', 'off'),"
    " ('enable_mergejoin', 'off'), ('max_parallel_workers_per_gather', '0')) wanted (name, value)";

/* Ends the sessions of daemons that have frozen inside a transaction. The server's own timeout does
 * not cover one that froze in the middle of a pipeline or of an answer. */
static const char evict[] =
    "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_get_activity(NULL)"
    " WHERE usesysid = (SELECT usesysid FROM pg_stat_get_activity(pg_backend_pid()))"
    " AND wait_event_type = 'Client' AND xact_start IS NOT NULL AND state_change < "
    "clock_timestamp()"
    " - substring(application_name, '^roused ([0-9]{1,12}ms)$')::interval";

#define NOW "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"

void transaction_prepare(struct server *server, struct driver *driver, const char *location,
                         int64_t lease)
{
    server->session = (struct session){
        .driver = driver,
        .uri = location_without_schema(location),
        .shown = location_shown(location),
        .silence = MIN(MAX(lease / 3, LEAST_SILENCE_MS), MOST_SILENCE_MS),
        .patience = MAX(lease / 3, LEAST_SILENCE_MS),
    };
    server->schema = location_schema(location);
    server->limit = MIN(MAX(lease / 4, MIN(lease, LEAST_LIMIT_MS)), INT32_MAX);
    uint64_t hash = hash_add(0x526f757365 /* "Rouse" */, server->schema, strlen(server->schema));
    server->gate = (int64_t)(hash >> 1);
    server->writer = (int64_t)(id_random_number() >> 1);
    server->offset = clock_microseconds(CLOCK_REALTIME) - clock_microseconds(CLOCK_BOOTTIME);
}

void transaction_destroy(struct server *server)
{
    session_destroy(&server->session);
    grid_clear(&server->clock);
    free(server->schema);
    free(server->machine);
}

/* Applies the settings that every statement relies on, to the session or to this transaction. */
static void configure(struct server *server, bool local)
{
    session_say(&server->session, settings,
                VALUES(sql_integer(local), sql_text(server->schema), sql_integer(server->limit),
                       sql_integer(server->limit / 2)),
                NULL);
}

static void forget_trouble(struct server *server)
{
    server->session.driver->trouble.code = ERROR_NONE;
    server->session.driver->retry = RETRY_NONE;
    server->session.driver->fault = FAULT_STORE;
}

static void evict_if_due(struct server *server)
{
    if (server->is_second || clock_monotonic() < server->next_eviction)
        return;
    server->next_eviction = clock_monotonic() + server->limit / 2;
    if (session_try(&server->session, evict) || server->warned)
        return;
    server->warned = true;
    log_warning("the store's role may not call pg_terminate_backend, so a machine that freezes in "
                "the middle of a request can hold its locks until it thaws");
}

/* The first transaction on a connection provides the schema and reads this store's receipt, once
 * any commit whose connection was lost has ended.
 *
 * It always writes. A server shows commits that never reached its synchronous standby, if their
 * wait was cut short by a restart or a signal. The standby receives commits in order, so once this
 * one is confirmed, it has all those too. */
static bool run_first_transaction(struct server *server)
{
    struct session *session = &server->session;
    evict_if_due(server);
    session_say(session, "BEGIN ISOLATION LEVEL READ COMMITTED", NO_VALUES, NULL);
    configure(server, true);
    session_say(session, "SELECT pg_advisory_xact_lock(?1)", VALUES(sql_integer(server->writer)),
                NULL);
    schema_provide(session, &(struct schema){server->schema, server->machine, server->must_exist,
                                             server->gate});
    struct grid receipt = {0};
    session_say(session,
                "INSERT INTO receipts VALUES (?1, 0, now()) ON CONFLICT (writer)"
                " DO UPDATE SET at = excluded.at RETURNING serial",
                VALUES(sql_integer(server->writer)), &receipt);
    /* A receipt is needed only for a few seconds after its commit, so old ones can go. */
    session_say(session,
                "DELETE FROM receipts WHERE writer = ANY (ARRAY(SELECT writer FROM receipts"
                " WHERE at < now() - interval '1 day' FOR UPDATE SKIP LOCKED))",
                NO_VALUES, NULL);
    session_say(session, "COMMIT", NO_VALUES, NULL);
    if (session_wait(session))
        server->receipt = receipt.values[0].integer;
    grid_clear(&receipt);
    return !session_troubled(session);
}

/* Nothing can be read or deleted without a connection, so its receipt may use the reserve. */
static bool run_first_on_reserve(struct server *server)
{
    struct session *session = &server->session;
    if (!session->connection || session->driver->fault != FAULT_FULL)
        return false;
    session_roll_back(session);
    server_space_release(&server->space, session, server->schema);
    if (!server->space.released)
        return false;
    forget_trouble(server);
    bool done = run_first_transaction(server);
    session_roll_back(session);
    server_space_refill(&server->space, session, server->schema);
    return done;
}

/* A commit keeps its locks while it waits for the standby. If that is why a lock could not be had,
 * the trouble says so, and is not worth retrying at once. */
static void blame_standby(struct server *server)
{
    struct session *session = &server->session;
    struct error locked = session->driver->trouble;
    struct grid waiting = {0};
    session_roll_back(session);
    forget_trouble(server);
    if (session->connection)
        session_say(session, "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'",
                    NO_VALUES, &waiting);
    if (session_wait(session) && waiting.rows > 0) {
        session_fail(session, ERROR_UNAVAILABLE, "the server is waiting for a synchronous standby");
    } else {
        session->driver->trouble = locked;
        session->driver->retry = RETRY_AGAIN;
    }
    grid_clear(&waiting);
}

static bool establish(struct server *server)
{
    struct session *session = &server->session;
    if (session_open(session) && (run_first_transaction(server) || run_first_on_reserve(server)) &&
        !session->pooled) {
        configure(server, false);
        char *listen = memory_format("LISTEN \"%s\"", server->schema);
        if (!server->is_second)
            session_script(session, listen);
        free(listen);
    }
    if (session->connection && session->driver->retry == RETRY_AGAIN)
        blame_standby(server);
    server->missed_hints = session->generation > 1;
    if (session_troubled(session))
        session_close(session);
    else
        server->must_exist = true; /* a store that vanishes is not replaced by an empty one */
    return !session_troubled(session);
}

/* After a refusal this pauses before it connects again, because the store retries often and each
 * refusal adds a line to the server's log. */
static bool connect_if_due(struct server *server)
{
    struct driver *driver = server->session.driver;
    if (clock_monotonic() < server->next_try) {
        driver->trouble = server->refusal;
        return false;
    }
    if (establish(server))
        return true;
    server->refusal = driver->trouble;
    if (driver->retry == RETRY_NONE)
        server->next_try = clock_monotonic() + MIN(server->limit / 4, LONGEST_PAUSE_MS);
    return false;
}

static void send_start(struct server *server, const struct intent *intent)
{
    struct session *session = &server->session;
    if (intent->writes)
        evict_if_due(server);
    session_say(session,
                intent->writes ? "BEGIN ISOLATION LEVEL READ COMMITTED"
                               : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
                NO_VALUES, NULL);
    if (session->pooled)
        configure(server, true);
    if (!intent->writes)
        return;
    /* The first lock is this open store's own. Taking it waits for any earlier transaction whose
     * connection was lost and which the server has not ended yet. */
    session_say(session,
                intent->alone
                    ? "SELECT pg_advisory_xact_lock(?1), pg_advisory_xact_lock(?2)"
                    : "SELECT pg_advisory_xact_lock(?1), pg_advisory_xact_lock_shared(?2)",
                VALUES(sql_integer(server->writer), sql_integer(server->gate)), NULL);
}

void transaction_begin(struct server *server, const struct intent *intent)
{
    forget_trouble(server);
    grid_clear(&server->clock);
    server->session.sent = 0;
    if (!server->session.connection && !connect_if_due(server))
        return;
    server->asked_at = clock_microseconds(CLOCK_BOOTTIME);
    send_start(server, intent);
    session_say(&server->session, NOW, NO_VALUES, &server->clock);
}

/* The server read its clock between the question and the answer. The offset changes only as much as
 * it must to agree with that, so a slow answer does not disturb it. */
int64_t transaction_await_time(struct server *server)
{
    if (!session_wait(&server->session))
        return transaction_clock(server);
    int64_t now = server->clock.values[0].integer, offset = server->offset;
    int64_t least = now - clock_microseconds(CLOCK_BOOTTIME), most = now - server->asked_at;
    server->offset = MIN(MAX(offset, least), most);
    return now / 1000;
}

int64_t transaction_clock(struct server *server)
{
    return (clock_microseconds(CLOCK_BOOTTIME) + server->offset) / 1000;
}

static bool connect_again(struct server *server)
{
    forget_trouble(server);
    return establish(server);
}

/* Finds out whether the commit whose answer was not heard took effect. */
static bool settle(struct server *server)
{
    struct driver *driver = server->session.driver;
    struct error loss = driver->trouble;
    bool hung = server->session.hung;
    int64_t deadline = clock_monotonic() + 2 * MIN(server->limit, MOST_SILENCE_MS);
    bool known = connect_again(server);
    while (!known && clock_monotonic() < deadline) {
        usleep(SETTLE_PAUSE_US);
        known = connect_again(server);
    }
    forget_trouble(server);
    if (!known)
        return session_fail(&server->session, ERROR_UNAVAILABLE,
                            "%s a commit, which may have taken effect",
                            hung ? "the server or its synchronous standby did not confirm"
                                 : "the connection was lost in");
    if (server->receipt == server->serial)
        return true;
    driver->trouble = loss;
    driver->retry = hung ? RETRY_NONE : RETRY_AGAIN;
    return false;
}

bool transaction_commit(struct server *server, bool wrote)
{
    struct session *session = &server->session;
    server->serial++;
    if (wrote)
        session_say(session,
                    "INSERT INTO receipts VALUES (?1, ?2, now()) ON CONFLICT (writer)"
                    " DO UPDATE SET serial = excluded.serial, at = excluded.at",
                    VALUES(sql_integer(server->writer), sql_integer(server->serial)), NULL);
    bool sent = !session_troubled(session);
    session_say(session, "COMMIT", NO_VALUES, NULL);
    if (session_wait(session))
        return true;
    if (wrote && sent && !session->connection &&
        (session->hung || session->driver->retry != RETRY_NONE))
        return settle(server);
    session_roll_back(session);
    return false;
}
