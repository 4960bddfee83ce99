#include "host/store/rules/load.h"

#include "host/store/rules/folder.h"
#include "host/store/rules/inbox.h"
#include "host/store/rules/round.h"
#include "host/store/rules/schedule.h"
#include "host/store/rules/tries.h"

/* Before its first save, only a rerun or a successor has a journal or variables. A successor's mail
 * is numbered after what its predecessor read, so it has used more numbers than it has messages. */
static bool may_have_state(const struct state *state)
{
    return state->fence > 1 || state->serial > 0 || state->rerun_of ||
           state->signal > state->unread;
}

static size_t load_journal(struct transaction *tx, const struct state *state,
                           struct instance *instance)
{
    store_row row = state->row;
    size_t bytes = 0;
    const struct value *found = sql_query(
        tx, state->rounds ? SQL_ROUND_RECORDS_READ : SQL_RECORDS_READ, VALUES(sql_integer(row)));
    for (; found; found = sql_next(tx)) {
        *APPEND(instance->records, instance->record_count) = (struct record){
            found[0].integer - round_base(state->rounds), sql_blob(&found[1]), sql_blob(&found[2])};
        bytes += found[1].size + found[2].size;
    }
    found = sql_query(tx, SQL_VARIABLES_READ, VALUES(sql_integer(row)));
    for (; found; found = sql_next(tx)) {
        *APPEND(instance->variables, instance->variable_count) =
            (struct variable){memory_string(found[0].text), sql_blob(&found[1])};
        bytes += found[1].size;
    }
    return bytes;
}

size_t load_size(struct transaction *tx, const struct state *state)
{
    int64_t stored = sql_number(
        tx, SQL_LOAD_SIZE, VALUES(sql_integer(state->row), sql_integer(INSTANCE_ITEM_BYTES)), 0);
    return INSTANCE_BASE_BYTES + (size_t)(stored + state->unread_bytes);
}

size_t load_instance(struct transaction *tx, const struct state *state, struct store_loaded *loaded)
{
    *loaded = (struct store_loaded){
        .row = state->row,
        .fence = state->fence,
        .signal = state->signal,
        .serial = state->serial,
        .idle = state->at.status == INSTANCE_IDLE,
        .instance.id = memory_string(state->id),
        .instance.incarnation = memory_string(state->incarnation),
        .instance.folder = folder_name(tx, state),
        .instance.input = sql_payload(tx, SQL_INPUT_READ, state->row),
        .instance.scheduled = schedule_time(tx, state),
        .instance.cancelled = state->cancel != 0,
        .instance.cancelled_now = state->cancel_now,
        .instance.deadline = state->deadline == NEVER ? 0 : state->deadline,
        .instance.crashed = state->crashed,
    };
    struct instance *instance = &loaded->instance;
    instance->mail = inbox_read(tx, state, 0, &instance->mail_count);
    size_t bytes = blob_size(instance->input) + (size_t)state->unread_bytes;
    bytes += tries_load(tx, state, instance);
    return may_have_state(state) ? bytes + load_journal(tx, state, instance) : bytes;
}
