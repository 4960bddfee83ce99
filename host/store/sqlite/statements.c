#include "host/store/sqlite/statements.h"

/* Where it matters, INDEXED BY and CROSS JOIN fix the plan, so that it cannot change with the
 * statistics or the version of SQLite. */

/* clang-format off */
#define ADDRESS "type, activation, site, application, service, kind"

#define STATE                                                                                      \
    "SELECT number, id, incarnation, (SELECT id FROM owners WHERE number = i.owner), parent,"      \
    " address, status, suspension, owner, apart, due, timed, finished, timer, fence, claim,"       \
    " serial, attempts, crashed, signal, cancel, suspend, unload, unread, unread_bytes,"           \
    " last_event, waiting_for, reason FROM instances i"

#define UPDATE_PLAIN                                                                               \
    "UPDATE instances SET updated = ?2, incarnation = ?3, finished = ?4, timer = ?5, fence = ?6,"  \
    " claim = ?7, serial = ?8, attempts = ?9, crashed = ?10, signal = ?11, cancel = ?12,"          \
    " suspend = ?13, unload = ?14, unread = ?15, unread_bytes = ?16, last_event = ?17,"            \
    " waiting_for = ?18, reason = ?19"

/* The two halves of an address's queue: those that are runnable whatever the time, and timers. */
#define QUEUE " FROM instances INDEXED BY instances_due WHERE address = "
#define READY(address, apart) QUEUE address " AND apart " apart " AND timed = 0 AND due IS NOT NULL"
#define TIMED(address, apart) QUEUE address " AND apart " apart " AND timed = 1 AND due"

#define COUNT_RUNNABLE(apart)                                                                      \
    "(SELECT count(*) FROM (SELECT 1" READY("a.number", apart)                                     \
    " UNION ALL SELECT 1" TIMED("a.number", apart) " <= ?2 LIMIT ?1))"

#define NEXT_DUE(address)                                                                          \
    "SELECT min(due) FROM (SELECT min(due) AS due" TIMED(address, "= 0") " > ?2"                   \
    " UNION ALL SELECT min(due)" TIMED(address, "= 1") " > ?2)"

/* A list's parameters: 1 after, 2 limit, 3 type, 4 status, 5 labels, 6 and 7 one of those labels,
 * 8 runnable, 9 expired, 10 this machine if activatable, 11 now, 12 and 13 the lease clock. */
#define LAPSED "(boot <> ?12 OR expires <= ?13)"
#define FILTER                                                                                     \
    " i.number > ?1"                                                                               \
    " AND (?3 IS NULL OR i.address IN (SELECT number FROM addresses WHERE type = ?3))"             \
    " AND (?4 IS NULL OR i.status = ?4)"                                                           \
    " AND (?5 IS NULL OR NOT EXISTS (SELECT 1 FROM json_each(?5) wanted WHERE NOT EXISTS"          \
    "  (SELECT 1 FROM labels WHERE instance = i.number AND name = wanted.key"                      \
    "   AND value = wanted.value)))"

#define BY_STATUS                                                                                  \
    " FROM instances i INDEXED BY instances_status WHERE i.number > ?1"                            \
    " AND status IN (SELECT column1 FROM (VALUES ('executing'), ('idle'), ('suspended'),"          \
    "  ('completed'), ('failed'), ('cancelled'), ('terminated'))"                                  \
    "  WHERE ?4 IS NULL OR column1 = ?4)"                                                          \
    " AND address IN (SELECT number FROM addresses WHERE ?3 IS NULL OR type = ?3)"

#define BY_LABEL                                                                                   \
    " FROM labels l INDEXED BY labels_value CROSS JOIN instances i ON i.number = l.instance"       \
    " WHERE l.name = ?6 AND l.value = ?7 AND l.instance > ?1 AND" FILTER

#define EVERY_QUEUE                                                                                \
    "SELECT q.number FROM addresses a CROSS JOIN instances q INDEXED BY instances_due"             \
    " WHERE NOT ?9 AND q.address = a.number AND q.apart IN (0, 1) AND q.number > ?1"

#define BY_RUNNABLE                                                                                \
    " FROM instances i NOT INDEXED WHERE i.number IN ("                                            \
    EVERY_QUEUE " AND q.timed = 0 AND q.due IS NOT NULL UNION ALL "                                \
    EVERY_QUEUE " AND q.timed = 1 AND q.due <= ?11 UNION ALL"                                      \
    " SELECT q.number FROM owners o CROSS JOIN instances q ON q.owner = o.number WHERE " LAPSED    \
    "  AND (NOT ?8 OR q.status IN ('executing', 'idle')))"                                         \
    " AND (?10 IS NULL OR i.address NOT IN"                                                        \
    "  (SELECT address FROM owners WHERE machine = ?10 AND NOT " LAPSED ")) AND" FILTER

static const char *const texts[STATEMENT_COUNT] = {
    [SQL_SAVEPOINT] = "SAVEPOINT transfer",
    [SQL_SAVEPOINT_UNDO] = "ROLLBACK TO transfer",
    [SQL_SAVEPOINT_END] = "RELEASE transfer",
    [SQL_PROBE] = "UPDATE probe SET count = count + 1",

    [SQL_ADDRESS_FIND] = "SELECT number FROM addresses WHERE (" ADDRESS ") = (?, ?, ?, ?, ?, ?)",
    [SQL_ADDRESS_ADD] = "INSERT INTO addresses (" ADDRESS ") VALUES (?, ?, ?, ?, ?, ?)",
    [SQL_ADDRESS_READ] = "SELECT " ADDRESS " FROM addresses WHERE number = ?",

    [SQL_INSTANCE_ADD] =
        "INSERT INTO instances (id, incarnation, address, parent, status, created, updated, timer,"
        " due, timed) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7, ?8, ?9) ON CONFLICT (id) DO NOTHING",
    [SQL_INSTANCE_READ] = STATE " WHERE number = ?",
    [SQL_INSTANCE_FIND] = STATE " WHERE id = ?",
    [SQL_INSTANCE_UPDATE] = UPDATE_PLAIN " WHERE number = ?1",
    [SQL_INSTANCE_MOVE] = UPDATE_PLAIN ", address = ?20, status = ?21, suspension = ?22,"
                                       " owner = ?23, apart = ?24, due = ?25, timed = ?26"
                                       " WHERE number = ?1",
    [SQL_INSTANCE_STARTED_AS] =
        "SELECT a.type = ?2, coalesce(first, data) = ?3 FROM instances i"
        " JOIN addresses a ON a.number = i.address JOIN inputs ON instance = i.number"
        " WHERE i.id = ?1",
    [SQL_INSTANCE_SHOW] =
        "SELECT created, updated, (SELECT id FROM instances WHERE number = i.parent), o.machine,"
        " iif(boot = ?2, expires - ?3, 0)"
        " FROM instances i LEFT JOIN owners o ON o.number = i.owner WHERE i.number = ?1",

    [SQL_INPUT_ADD] = "INSERT INTO inputs (instance, data) VALUES (?, ?)",
    [SQL_INPUT_REPLACE] =
        "UPDATE inputs SET first = coalesce(first, data), data = ?2 WHERE instance = ?1",
    [SQL_INPUT_READ] = "SELECT data FROM inputs WHERE instance = ?",
    [SQL_RESULT_ADD] = "INSERT INTO results (instance, data) VALUES (?, ?)",
    [SQL_RESULT_READ] = "SELECT data FROM results WHERE instance = ?",

    [SQL_RECORD_PUT] = "INSERT INTO records (instance, number, entry, data) VALUES (?1, ?2, ?3, ?4)"
                       " ON CONFLICT DO UPDATE SET entry = ?3, data = ?4"
                       " WHERE entry <> ?3 OR data <> ?4",
    [SQL_RECORD_ERASE] = "DELETE FROM records WHERE instance = ? AND number = ?",
    [SQL_RECORDS_READ] = "SELECT number, entry, data FROM records"
                         " WHERE instance = ? AND number > ? ORDER BY number",

    [SQL_VARIABLE_PUT] = "INSERT INTO variables (instance, name, value) VALUES (?1, ?2, ?3)"
                         " ON CONFLICT DO UPDATE SET value = ?3",
    [SQL_VARIABLE_READ] = "SELECT value FROM variables WHERE instance = ? AND name = ?",
    [SQL_VARIABLES_READ] = "SELECT name, value FROM variables WHERE instance = ? ORDER BY name",
    [SQL_VARIABLE_NAMES] = "SELECT name FROM variables WHERE instance = ? ORDER BY name",

    [SQL_MAIL_ADD] =
        "INSERT INTO mail (instance, number, kind, sent, name, sender, record, error, data)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
    [SQL_MAIL_READ] = "SELECT number, kind, sent, name, sender, record, error, data FROM mail"
                      " WHERE instance = ? AND number > ? ORDER BY number",
    [SQL_MAIL_NAMES] = "SELECT kind, name FROM mail WHERE instance = ? AND number > ?",
    [SQL_MAIL_INBOX] = "SELECT name, sender, sent, length(data) FROM mail"
                       " WHERE instance = ? AND kind = 0 ORDER BY number LIMIT 100",
    [SQL_MAIL_TAKE] =
        "DELETE FROM mail WHERE instance = ? AND number = ? RETURNING kind, length(data)",
    [SQL_NOTES_DELETE] = "DELETE FROM mail WHERE instance = ? AND kind <> 0",

    [SQL_CALL_ADD] = "INSERT INTO calls (instance, incarnation, record) VALUES (?, ?, ?)",
    [SQL_CALL_READ] = "SELECT incarnation, record FROM calls WHERE instance = ?",

    [SQL_LABEL_PUT] = "INSERT INTO labels (instance, name, value) VALUES (?1, ?2, ?3)"
                      " ON CONFLICT DO UPDATE SET value = ?3",
    [SQL_LABEL_OTHERS] = "SELECT count(*) FROM labels WHERE instance = ? AND name <> ?",
    [SQL_LABELS_READ] = "SELECT name, value FROM labels WHERE instance = ? ORDER BY name",

    [SQL_KEY_ADD] = "INSERT INTO keys (type, key, instance) VALUES (?, ?, ?)",
    [SQL_KEY_FIND] = "SELECT instance FROM keys WHERE type = ? AND key = ?",
    [SQL_KEYS_READ] = "SELECT key FROM keys WHERE instance = ? ORDER BY key",

    [SQL_DEDUPE_ADD] = "INSERT INTO dedupes (instance, dedupe, type, key) VALUES (?, ?, ?, ?)",
    [SQL_DEDUPE_FIND] = "SELECT 1 FROM dedupes WHERE instance = ? AND dedupe = ?",
    [SQL_DEDUPE_FIND_KEYED] = "SELECT id FROM dedupes CROSS JOIN instances ON number = instance"
                              " WHERE type = ? AND key = ? AND dedupe = ?",

    [SQL_EVENT_ADD] =
        "INSERT INTO events (instance, number, at, event, detail) VALUES (?, ?, ?, ?, ?)",
    [SQL_EVENT_ERASE] = "DELETE FROM events WHERE instance = ? AND number = ?",
    [SQL_EVENTS_READ] = "SELECT at, event, detail FROM events WHERE instance = ? ORDER BY number",

    [SQL_INSTANCE_DELETE] = "DELETE FROM instances WHERE number = ?",
    [SQL_INPUT_DELETE] = "DELETE FROM inputs WHERE instance = ?",
    [SQL_RESULT_DELETE] = "DELETE FROM results WHERE instance = ?",
    [SQL_RECORDS_DELETE] = "DELETE FROM records WHERE instance = ?",
    [SQL_VARIABLES_DELETE] = "DELETE FROM variables WHERE instance = ?",
    [SQL_MAIL_DELETE] = "DELETE FROM mail WHERE instance = ?",
    [SQL_CALL_DELETE] = "DELETE FROM calls WHERE instance = ?",
    [SQL_LABELS_DELETE] = "DELETE FROM labels WHERE instance = ?",
    [SQL_KEYS_DELETE] = "DELETE FROM keys WHERE instance = ?",
    [SQL_DEDUPES_DELETE] = "DELETE FROM dedupes WHERE instance = ?",
    [SQL_EVENTS_DELETE] = "DELETE FROM events WHERE instance = ?",

    [SQL_OWNER_ADD] =
        "INSERT INTO owners (id, host, machine, address, process, max_attempts, boot, expires)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
    [SQL_OWNER_FIND] = "SELECT number, address, max_attempts FROM owners WHERE id = ?",
    [SQL_OWNER_DELETE] = "DELETE FROM owners WHERE number = ?",
    [SQL_OWNER_HOLDINGS] = "SELECT number, status = 'executing' FROM instances WHERE owner = ?",
    [SQL_OWNERS_OF_MACHINE] = "SELECT id, process FROM owners WHERE machine = ?",
    [SQL_OWNERS_RENEW] = "UPDATE owners SET boot = ?2, expires = ?3 WHERE host = ?1 RETURNING id",
    [SQL_OWNERS_EXPIRED] =
        "SELECT id, machine FROM owners WHERE host <> ?1 AND (boot <> ?2 OR expires <= ?3)",
    [SQL_OWNERS_NEXT_EXPIRY] =
        "SELECT min(iif(boot = ?2, max(expires - ?3, 0), 0)) FROM owners WHERE host <> ?1",
    [SQL_HOST_HOLDINGS] = "SELECT i.number, signal FROM owners o"
                          " CROSS JOIN instances i ON i.owner = o.number WHERE host = ?",

    [SQL_RUNNABLE] = "SELECT number, due" READY("?1", "= ?2")
                     " UNION ALL SELECT number, due" TIMED("?1", "= ?2") " <= ?3"
                     " ORDER BY due, number LIMIT ?4",
    [SQL_CLAIMED] = "SELECT number FROM instances WHERE owner = ? AND claim = ? ORDER BY number",
    [SQL_NEXT_DUE] = NEXT_DUE("?1"),
    [SQL_DEMANDS] = "SELECT " ADDRESS ", " COUNT_RUNNABLE("= 0") ", " COUNT_RUNNABLE("= 1") ","
                    " (" NEXT_DUE("a.number") ") FROM addresses a"
                    " WHERE EXISTS (SELECT 1" QUEUE "a.number AND due IS NOT NULL)",
    [SQL_COUNTS] = "SELECT type, " COUNT_RUNNABLE("IN (0, 1)") ","
                   " (SELECT count(*) FROM (SELECT 1 FROM instances INDEXED BY instances_stuck"
                   "  WHERE address = a.number AND suspension <> 'operator' LIMIT ?1))"
                   " FROM addresses a",

    [SQL_LIST_ALL] = "SELECT number FROM instances WHERE number > ?1 ORDER BY number LIMIT ?2",
    [SQL_LIST_BY_STATUS] = "SELECT i.number" BY_STATUS " ORDER BY i.number LIMIT ?2",
    [SQL_LIST_BY_LABEL] = "SELECT l.instance" BY_LABEL " ORDER BY l.instance LIMIT ?2",
    [SQL_LIST_RUNNABLE] = "SELECT i.number" BY_RUNNABLE " ORDER BY i.number LIMIT ?2",
    [SQL_COUNT_BY_STATUS] = "SELECT count(*)" BY_STATUS,
    [SQL_COUNT_BY_LABEL] = "SELECT count(*)" BY_LABEL,
    [SQL_COUNT_RUNNABLE] = "SELECT count(*)" BY_RUNNABLE,
};
/* clang-format on */

const char *statements_text(enum statement statement)
{
    return texts[statement];
}
