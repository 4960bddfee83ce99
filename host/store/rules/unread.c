#include "host/store/rules/unread.h"

#include "common/memory.h"
#include "host/store/rules/lock.h"
#include "host/store/rules/question.h"
#include "host/store/rules/start.h"
#include "host/store/rules/update.h"
#include "host/store/rules/warning.h"

#include <inttypes.h>
#include <string.h>

/* The columns of SQL_UNREAD_KEYED. */
enum keyed_column {
    KEYED_COUNT,
    KEYED_HIGHEST_ROUTE,
    KEYED_LOWEST_NAME,
    KEYED_HIGHEST_NAME,
};

/* Returns NULL if no unread message was sent by key. */
static const struct value *find_keyed(struct transaction *tx, const struct state *state)
{
    if (state->unread == 0)
        return NULL;
    const struct value *row =
        sql_query(tx, SQL_UNREAD_KEYED, VALUES(sql_integer(state_mailbox(state))));
    return row && row[KEYED_COUNT].integer > 0 ? row : NULL;
}

static bool start_successor(struct transaction *tx, const struct state *state,
                            const struct address *address, struct state *successor)
{
    char id[ID_SIZE];
    id_ordered(id);
    struct start start = {
        .id = id,
        .address = *address,
        .priority = (int)state->priority,
        .timeout = state->timeout,
        .lock = lock_of_start(state),
        .starter_kind = state->starter_kind,
        .starter_name = state->starter_name,
        .starter_uid = state->starter_uid,
    };
    enum origin origin = state->origin_kind == ORIGIN_ALERT ? ORIGIN_ALERT : ORIGIN_REQUEST;
    return state_read(tx, start_from(tx, origin, &start), successor);
}

void unread_restart(struct transaction *tx, struct state *state, const struct address *address)
{
    /* If this instance read nothing, its successor would do the same, and so on for ever. */
    if (state->messages_read <= 0 || state->unread == 0)
        return;
    int64_t mailbox = state_mailbox(state);
    const struct value *by_id = sql_query(tx, SQL_UNREAD_UNKEYED, VALUES(sql_integer(mailbox)));
    if (!by_id || by_id[0].integer == state->unread)
        return;
    int64_t count = state->unread - by_id[0].integer,
            bytes = state->unread_bytes - by_id[1].integer;
    struct state successor;
    if (!start_successor(tx, state, address, &successor))
        return;

    question_drop_taken(tx, state);

    /* The successor takes the mailbox, and what is not for it moves to the one that it gives up. */
    successor.at.mailbox = mailbox;
    state->at.mailbox = successor.row;
    struct values mailboxes = VALUES(sql_integer(mailbox), sql_integer(successor.row));
    sql_run(tx, SQL_MAIL_KEEP, mailboxes);
    sql_run(tx, SQL_DEDUPES_KEEP, mailboxes);
    if (state->last_dedupe)
        sql_run(tx, SQL_QUESTIONS_KEEP, mailboxes);
    struct values both = VALUES(sql_integer(state->row), sql_integer(successor.row));
    sql_run(tx, SQL_KEYS_PASS, both);
    sql_run(tx, SQL_VARIABLES_PASS, both);
    sql_run(tx, SQL_FIRST_VALUES_NOTE, VALUES(sql_integer(successor.row)));
    state->unread -= count;
    state->unread_bytes -= bytes;
    successor.unread = count;
    successor.variable_tally = state->variable_tally;
    successor.last_dedupe = state->last_dedupe;
    successor.unread_bytes = bytes;
    /* The messages keep their numbers, so later ones must be numbered after them. */
    successor.signal = successor.stored_signal = state->signal;

    state_event(tx, state, "handed_over", successor.id);
    state_event(tx, &successor, "took_over", state->id);
    update_instance(tx, &successor);
    state_clear(&successor);
}

void unread_warn(struct transaction *tx, struct state *state)
{
    const struct value *keyed = find_keyed(tx, state);
    if (!keyed)
        return;
    int64_t count = keyed[KEYED_COUNT].integer;
    const char *name = keyed[KEYED_LOWEST_NAME].text;
    bool one_name = strcmp(name, keyed[KEYED_HIGHEST_NAME].text) == 0;
    bool completed = state->at.status == INSTANCE_COMPLETED;
    const char *advice = state->messages_read > 0
                             ? "; with on_unread = \"restart\", a new instance takes such messages"
                             : "; it read no message at all";
    char *message = memory_format(
        "it ended without reading %" PRId64 " message%s sent by key (\"%s\"%s)%s", count,
        count == 1 ? "" : "s", name, one_name ? "" : " and others", completed ? advice : "");
    if (completed && keyed[KEYED_HIGHEST_ROUTE].integer == ROUTE_KEY_OR_START)
        state->unread_alert = memory_string(message);
    warning_raise(tx, state, "unread", message);
}
