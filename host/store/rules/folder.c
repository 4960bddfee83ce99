#include "host/store/rules/folder.h"

#include "common/memory.h"
#include "host/store/rules/rules.h"
#include "host/store/rules/update.h"

enum {
    LISTED_AT_ONCE = 100,
};

static void pin(struct transaction *tx, struct state *state)
{
    sql_run(tx, SQL_PIN_ADD, VALUES(sql_text(tx->machine)));
    state->at.machine = memory_string(tx->machine);
    state_event(tx, state, "pinned", tx->machine);
    update_instance(tx, state);
}

/* An instance that was pinned from its start has no folder until it asks for one. */
void folder_pin(struct transaction *tx, store_row row, const char *name)
{
    struct state state;
    if (!state_read(tx, row, &state))
        return;
    if (!state.at.machine || !sql_query(tx, SQL_FOLDER_FIND, VALUES(sql_integer(row)))) {
        struct address address = sql_address(tx, state.at.address);
        sql_run(tx, SQL_FOLDER_ADD,
                VALUES(sql_text(name), sql_text(tx->machine), sql_text(address.type),
                       sql_integer(row)));
        address_clear(&address);
    }
    if (!state.at.machine)
        pin(tx, &state);
    state_clear(&state);
}

char *folder_name(struct transaction *tx, const struct state *state)
{
    const struct value *row =
        state->at.machine ? sql_query(tx, SQL_FOLDER_FIND, VALUES(sql_integer(state->row))) : NULL;
    return row ? memory_string(row[0].text) : NULL;
}

void folder_abandon(struct transaction *tx, const struct state *state)
{
    if (state->at.machine)
        sql_run(tx, SQL_FOLDER_ABANDON, VALUES(sql_integer(state->row)));
}

void folder_list(struct transaction *tx)
{
    tx->op->folders.folders =
        sql_pairs(tx, SQL_FOLDERS_READ, VALUES(sql_text(tx->machine), sql_integer(LISTED_AT_ONCE)));
}

void folder_forget(struct transaction *tx)
{
    sql_run(tx, SQL_FOLDER_FORGET,
            VALUES(sql_text(tx->op->forget_folder.name), sql_text(tx->machine)));
}
