#include "host/store/sqlite/statements.h"

/* Where it matters, INDEXED BY and CROSS JOIN fix the plan, so that it cannot change with the
 * statistics or the version of SQLite. */

/* clang-format off */
#define ADDRESS "type, activation, site, application, service, kind"

#define STATE                                                                                      \
    "SELECT number, id, incarnation, (SELECT id FROM owners WHERE number = i.owner), parent,"      \
    " address, status, suspension, owner, lane, due, timed, finished, timer, fence, claim,"       \
    " serial, attempts, crashed, signal, cancel, suspend, unload, unread, unread_bytes,"           \
    " last_event, waiting_for, reason, priority, machine, moving FROM instances i"

#define UPDATE_PLAIN                                                                               \
    "UPDATE instances SET updated = ?2, incarnation = ?3, moving = ?4, timer = ?5, fence = ?6,"    \
    " claim = ?7, serial = ?8, attempts = ?9, crashed = ?10, signal = ?11, cancel = ?12,"          \
    " suspend = ?13, unload = ?14, unread = ?15, unread_bytes = ?16, last_event = ?17,"            \
    " waiting_for = ?18, reason = ?19"

/* Parts of an address's queue, as queue.h describes it. ?1 is the time and ?2 this machine. Each is
 * one stretch of the index, and they are spelt out because an IN list costs a temporary table. */
#define QUEUE " FROM instances INDEXED BY instances_due WHERE address = "
#define PART(address, machine, lane) QUEUE address " AND machine = " machine " AND lane = " lane
#define READY " AND timed = 0 AND due IS NOT NULL"
#define TIMER " AND timed = 1 AND rank = 0 AND due"
#define UNRANKED " AND timed = 1 AND rank = -2000000 AND due"

#define RUNNABLE(columns, part)                                                                    \
    "SELECT " columns part READY " UNION ALL SELECT " columns part TIMER " <= ?1"                  \
    " UNION ALL SELECT " columns part UNRANKED " <= ?1"
#define RUNNABLE_BEGUN(columns, address, lane)                                                     \
    RUNNABLE(columns, PART(address, "''", lane)) " UNION ALL "                                     \
    RUNNABLE(columns, PART(address, "?2", lane))
#define RUNNABLE_NEW(columns, address) RUNNABLE(columns, PART(address, "''", "2"))

#define COUNT(rows) "(SELECT count(*) FROM (" rows " LIMIT ?3))"
#define COUNT_BEGUN(lane) COUNT(RUNNABLE_BEGUN("1", "a.number", lane))
#define COUNT_NEW COUNT(RUNNABLE_NEW("1", "a.number"))

#define NEXT(part)                                                                                 \
    "SELECT min(due) AS due" part TIMER " > ?1 UNION ALL SELECT min(due)" part UNRANKED " > ?1"
#define NEXT_BEGUN(address, lane)                                                                  \
    NEXT(PART(address, "''", lane)) " UNION ALL " NEXT(PART(address, "?2", lane))
#define NEXT_DUE(address)                                                                          \
    "SELECT CASE WHEN EXISTS (SELECT 1" QUEUE address " AND timed = 1 AND due IS NOT NULL) THEN"   \
    " (SELECT min(due) FROM (" NEXT_BEGUN(address, "0") " UNION ALL " NEXT_BEGUN(address, "1")     \
    " UNION ALL " NEXT(PART(address, "''", "2")) ")) END"

#define TYPE "(SELECT type FROM addresses WHERE number = ?1)"
#define UNFINISHED " status IN ('executing', 'idle', 'suspended')"

/* A list's parameters: 1 after, 2 limit, 3 type, 4 status, 5 labels, 6 and 7 one of those labels,
 * 8 runnable, 9 expired, 10 this machine if activatable, 11 now, 12 and 13 the lease clock,
 * 14 the permitted types. */
#define LAPSED "(boot <> ?12 OR expires <= ?13)"
#define ADDRESSES                                                                                  \
    " (SELECT number FROM addresses WHERE (?3 IS NULL OR type = ?3)"                               \
    "  AND (?14 IS NULL OR type IN (SELECT key FROM json_each(?14) wanted))   )"
#define FILTER                                                                                     \
    " i.number > ?1"                                                                               \
    " AND (?3 IS NULL AND ?14 IS NULL OR i.address IN" ADDRESSES ")"                               \
    " AND (?4 IS NULL OR i.status = ?4)"                                                           \
    " AND (?5 IS NULL OR NOT EXISTS (SELECT 1 FROM json_each(?5) wanted WHERE NOT EXISTS"          \
    "  (SELECT 1 FROM labels WHERE instance = i.number AND name = wanted.key"                      \
    "   AND value = wanted.value)))"

#define BY_STATUS                                                                                  \
    " FROM instances i INDEXED BY instances_status WHERE i.number > ?1"                            \
    " AND status IN (SELECT column1 FROM (VALUES ('executing'), ('idle'), ('suspended'),"          \
    "  ('completed'), ('failed'), ('cancelled'), ('terminated'))"                                  \
    "  WHERE ?4 IS NULL OR column1 = ?4)"                                                          \
    " AND address IN" ADDRESSES

#define BY_LABEL                                                                                   \
    " FROM labels l INDEXED BY labels_value CROSS JOIN instances i ON i.number = l.instance"       \
    " WHERE l.name = ?6 AND l.value = ?7 AND l.instance > ?1 AND" FILTER

#define EVERY_QUEUE                                                                                \
    "SELECT q.number FROM addresses a CROSS JOIN instances q INDEXED BY instances_due"             \
    " WHERE NOT ?9 AND q.address = a.number AND q.number > ?1"

#define BY_RUNNABLE                                                                                \
    " FROM instances i NOT INDEXED WHERE i.number IN ("                                            \
    EVERY_QUEUE " AND q.timed = 0 AND q.due IS NOT NULL UNION ALL "                                \
    EVERY_QUEUE " AND q.timed = 1 AND q.machine IN (SELECT machine FROM pins)"                     \
    " AND q.lane IN (0, 1, 2) AND q.rank IN (-2000000, 0) AND q.due <= ?11 UNION ALL"              \
    " SELECT q.number FROM owners o CROSS JOIN instances q ON q.owner = o.number WHERE " LAPSED    \
    "  AND (NOT ?8 OR q.status IN ('executing', 'idle')))"                                         \
    " AND (?10 IS NULL OR i.machine IN ('', ?10) AND i.address NOT IN"                             \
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
        " due, timed, lane, rank, priority)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7, ?8, ?9, ?10, ?11, ?12)"
        " ON CONFLICT (id) DO NOTHING",
    [SQL_INSTANCE_READ] = STATE " WHERE number = ?",
    [SQL_INSTANCE_FIND] = STATE " WHERE id = ?",
    [SQL_INSTANCE_UPDATE] = UPDATE_PLAIN " WHERE number = ?1",
    [SQL_INSTANCE_MOVE] = UPDATE_PLAIN ", address = ?20, status = ?21, suspension = ?22,"
                                       " owner = ?23, lane = ?24, due = ?25, timed = ?26,"
                                       " rank = ?27, machine = ?28, finished = ?29"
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

    [SQL_LOG_ADD] = "INSERT INTO logs (instance, number, at, start, text) VALUES (?, ?, ?, ?, ?)",
    [SQL_LOG_LAST] =
        "SELECT number, start, text FROM logs WHERE instance = ? ORDER BY number DESC LIMIT 1",
    [SQL_LOG_TRIM] = "DELETE FROM logs WHERE instance = ?1 AND number < (SELECT number FROM logs"
                     " WHERE instance = ?1 AND number >= ?2 AND start >= ?3"
                     " ORDER BY number LIMIT 1)",
    [SQL_LOG_READ] =
        "SELECT number, at, text FROM logs WHERE instance = ? AND number > ? ORDER BY number",

    [SQL_PIN_ADD] = "INSERT INTO pins VALUES (?) ON CONFLICT DO NOTHING",
    [SQL_FOLDER_ADD] = "INSERT INTO folders (name, machine, type, instance) VALUES (?, ?, ?, ?)",
    [SQL_FOLDER_FIND] = "SELECT name FROM folders WHERE instance = ?",
    [SQL_FOLDER_ABANDON] = "UPDATE folders SET instance = NULL WHERE instance = ?",
    [SQL_FOLDER_FORGET] = "DELETE FROM folders WHERE name = ? AND machine = ? AND instance IS NULL",
    [SQL_FOLDERS_READ] =
        "SELECT name, type FROM folders WHERE instance IS NULL AND machine = ? LIMIT ?",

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
    [SQL_LOG_DELETE] = "DELETE FROM logs WHERE instance = ?",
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

    [SQL_CAPS_ANY] = "SELECT 1 FROM caps LIMIT 1",
    [SQL_CAPS_TYPES] = "SELECT type, machine FROM caps",
    [SQL_CAPS_PUT] = "INSERT INTO caps VALUES (?1, ?2, ?3, ?4, ?5, ?6, 0, 0)"
                     " ON CONFLICT DO UPDATE SET machine = ?2, max_running = ?3,"
                     " max_instances = ?4, rate_count = ?5, rate_interval = ?6",
    [SQL_CAPS_COUNT] =
        "UPDATE caps SET ended = 0, begun = (SELECT count(*) FROM addresses a"
        " CROSS JOIN instances INDEXED BY instances_status"
        " WHERE a.type = ?1 AND" UNFINISHED " AND address = a.number AND fence > 0)"
        " WHERE type = ?1",
    [SQL_CAPS_DELETE] = "DELETE FROM caps WHERE type = ?",
    [SQL_CAPS_READ] = "SELECT max_running, max_instances, rate_count, rate_interval, begun, ended"
                      " FROM caps WHERE type = " TYPE,
    [SQL_CAPS_TALLY] = "UPDATE caps SET begun = begun + ?2, ended = ended + ?3 WHERE type = " TYPE,
    [SQL_LOCKED_OF_TYPE] =
        "SELECT count(*) FROM owners o CROSS JOIN addresses a ON a.number = o.address"
        " CROSS JOIN instances i ON i.owner = o.number WHERE a.type = " TYPE,
    [SQL_ADDRESSES_OF_TYPE] = "SELECT number FROM addresses WHERE type = " TYPE " ORDER BY number",

    [SQL_BEGINNING_ADD] =
        "INSERT INTO beginnings VALUES (" TYPE ","
        " max(?2, coalesce((SELECT max(at) FROM beginnings WHERE type = " TYPE "), ?2)), ?3)"
        " ON CONFLICT DO NOTHING",
    [SQL_BEGINNING_FIRST] = "SELECT at, begun FROM beginnings WHERE type = " TYPE
                            " AND at > ?2 AND at < ?3 ORDER BY at LIMIT 1",
    [SQL_BEGINNINGS_TRIM] =
        "DELETE FROM beginnings WHERE type = " TYPE " AND at IN ("
        "SELECT at FROM beginnings WHERE type = " TYPE " AND at <= ?2 UNION ALL "
        "SELECT at FROM beginnings WHERE type = " TYPE " AND at >= ?3)",
    [SQL_BEGINNINGS_DELETE] = "DELETE FROM beginnings WHERE type = ?",

    [SQL_RUNNABLE] = RUNNABLE_BEGUN("number, rank, due, lane", "?4", "?5") " UNION ALL "
                     RUNNABLE_NEW("number, rank, due, lane", "?4 AND ?6")
                     " ORDER BY rank, due, number LIMIT ?3",
    [SQL_NEXT_DUE] = NEXT_DUE("?3"),
    [SQL_DEMANDS] = "SELECT " ADDRESS ", a.number, " COUNT_BEGUN("0") ", " COUNT_BEGUN("1") ", "
                    COUNT_NEW ", (" NEXT_DUE("a.number") ") FROM addresses a"
                    " WHERE EXISTS (SELECT 1" QUEUE "a.number AND due IS NOT NULL)",
    [SQL_COUNTS] = "SELECT type, " COUNT_BEGUN("0") " + " COUNT_BEGUN("1") " + " COUNT_NEW ","
                   " (SELECT count(*) FROM (SELECT 1 FROM instances INDEXED BY instances_stuck"
                   "  WHERE address = a.number AND suspension <> 'operator' LIMIT ?3))"
                   " FROM addresses a",
    [SQL_RANK] = "UPDATE instances SET timed = 0, rank = -priority WHERE number = ?",
    [SQL_CLAIMED] = "SELECT number FROM instances WHERE owner = ? AND claim = ? ORDER BY number",
    [SQL_MOVABLE] =
        "SELECT i.number FROM addresses a CROSS JOIN instances i INDEXED BY instances_status"
        " WHERE a.type = " TYPE " AND a.number <> ?1 AND" UNFINISHED " AND address = a.number"
        " AND moving IS NOT ?1 UNION ALL"
        " SELECT i.number FROM owners o CROSS JOIN instances i ON i.owner = o.number"
        " WHERE o.address = ?1 AND moving IS NOT NULL AND finished IS NULL LIMIT ?2",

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
