#include "host/store/rules/retry.h"

#include "common/clock.h"
#include "host/store/rules/caps.h"
#include "host/store/rules/inbox.h"
#include "host/store/rules/question.h"

void retry_provide(struct transaction *tx, const struct state *state, bool undone)
{
    struct value row = sql_integer(state->row);
    if (undone) {
        sql_run(tx, SQL_UNDONE_ADD, VALUES(row));
        return;
    }
    json_t *keys = sql_names(tx, SQL_KEYS_READ, state->row);
    for (size_t i = 0; i < json_array_size(keys); i++)
        sql_run(tx, SQL_FORMER_KEY_ADD,
                VALUES(row, sql_text(json_string_value(json_array_get(keys, i)))));
    json_decref(keys);
}

static bool check_key(struct transaction *tx, const struct state *state, const char *type,
                      const char *key, struct error *error)
{
    store_row row = sql_number(tx, SQL_KEY_FIND, VALUES(sql_text(type), sql_text(key)), 0);
    struct state holder;
    if (!row || !state_look(tx, row, &holder))
        return true;
    error_set(error, ERROR_CONFLICT,
              "instance \"%s\" cannot be retried while \"%s\" has its key \"%s\"", state->id,
              holder.id, key);
    state_clear(&holder);
    return false;
}

/* Gives the instance all its former keys back, or none if another instance has one of them. */
static bool restore_keys(struct transaction *tx, const struct state *state, struct error *error)
{
    json_t *keys = sql_names(tx, SQL_FORMER_KEYS_READ, state->row);
    struct address address = sql_address(tx, state->at.address);
    bool vacant = true;
    for (size_t i = 0; vacant && i < json_array_size(keys); i++)
        vacant =
            check_key(tx, state, address.type, json_string_value(json_array_get(keys, i)), error);
    for (size_t i = 0; vacant && i < json_array_size(keys); i++)
        sql_run(tx, SQL_KEY_ADD,
                VALUES(sql_text(address.type), sql_text(json_string_value(json_array_get(keys, i))),
                       sql_integer(state->row)));
    address_clear(&address);
    json_decref(keys);
    return vacant;
}

static bool check(struct transaction *tx, const struct state *state, struct error *error)
{
    if (state->at.status != INSTANCE_FAILED)
        return error_set(error, ERROR_CONFLICT, "instance \"%s\" has not failed: it is %s",
                         state->id, instance_status_name(state->at.status));
    if (sql_query(tx, SQL_UNDONE_FIND, VALUES(sql_integer(state->row))))
        return error_set(
            error, ERROR_CONFLICT,
            "instance \"%s\" cannot be retried, because its undos have run: start a new one",
            state->id);
    return caps_room(tx, state->at.address).instances > 0 ||
           error_set(error, ERROR_CONFLICT,
                     "instance \"%s\" cannot be retried while its type is at max_instances",
                     state->id);
}

bool retry_apply(struct transaction *tx, struct state *state, char *sender, struct error *error)
{
    if (!check(tx, state, error) || !restore_keys(tx, state, error))
        return false;
    struct values row = VALUES(sql_integer(state->row));
    sql_run(tx, SQL_FORMER_KEYS_DELETE, row);
    sql_run(tx, SQL_RESULTS_DELETE, row);
    caps_revive(tx, state->at.address);
    state_execute(state);
    question_reopen_all(tx, state);
    state->at.finished = NEVER;
    state->attempts = 0;
    inbox_deliver(tx, state, (struct mail){.kind = MAIL_REVIVE, .sender = sender});
    return true;
}
