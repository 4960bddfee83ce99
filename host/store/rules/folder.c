#include "host/store/rules/folder.h"

#include "common/memory.h"
#include "host/store/rules/rules.h"

enum {
    LISTED_AT_ONCE = 100,
};

/* The name is random, because an id is the user's text and may be used again. */
char *folder_pin(struct transaction *tx, store_row row)
{
    const struct value *known = sql_query(tx, SQL_FOLDER_FIND, VALUES(sql_integer(row)));
    if (known)
        return memory_string(known[0].text);
    struct state state;
    if (!state_read(tx, row, &state))
        return NULL;
    char name[ID_SIZE];
    id_random(name);
    struct address address = sql_address(tx, state.at.address);
    sql_run(tx, SQL_PIN_ADD, VALUES(sql_text(tx->machine)));
    sql_run(
        tx, SQL_FOLDER_ADD,
        VALUES(sql_text(name), sql_text(tx->machine), sql_text(address.type), sql_integer(row)));
    if (!state.at.machine)
        state.at.machine = memory_string(tx->machine);
    state_event(tx, &state, "pinned", tx->machine);
    state_write(tx, &state);
    address_clear(&address);
    state_clear(&state);
    return memory_string(name);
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
