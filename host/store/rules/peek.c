/* Reads instances whole, without locking or changing them. */
#include "common/memory.h"
#include "host/store/rules/load.h"
#include "host/store/rules/permission.h"
#include "host/store/rules/rules.h"

#include <stdlib.h>
#include <string.h>

#define PAGE_BYTES ((size_t)4 << 20)

static size_t add(struct transaction *tx, struct store_peek *peek, const struct state *state)
{
    if (!sql_has_room(tx, SQL_JOURNAL_SIZE, VALUES(sql_integer(state->row))))
        return PAGE_BYTES;
    struct store_loaded *loaded = APPEND(peek->instances, peek->instance_count);
    size_t bytes = load_instance_whole(tx, state, loaded);
    if (!state->at.machine || strcmp(state->at.machine, tx->machine) != 0) {
        free(loaded->instance.folder);
        loaded->instance.folder = NULL;
    }
    return bytes;
}

static void peek_one(struct transaction *tx, struct store_peek *peek)
{
    struct state state;
    if (!permission_find(tx, peek->id, &state, &tx->op->error))
        return;
    add(tx, peek, &state);
    peek->address = sql_address(tx, state.at.address);
    state_clear(&state);
}

/* Returns false if the address has no unfinished instance after `after`. */
static bool peek_at(struct transaction *tx, struct store_peek *peek, int64_t address,
                    store_row after)
{
    size_t count, bytes = 0;
    store_row *rows = sql_numbers(
        tx, SQL_UNFINISHED_PAGE,
        VALUES(sql_integer(address), sql_integer(after), sql_integer(peek->limit)), &count);
    for (size_t i = 0; i < count && bytes < PAGE_BYTES; i++) {
        struct state state = {0};
        if (state_look(tx, rows[i], &state) && !state_finished(&state))
            bytes += add(tx, peek, &state);
        state_clear(&state);
        peek->next = (struct store_cursor){.address = address, .row = rows[i]};
    }
    free(rows);
    if (count > 0)
        peek->address = sql_address(tx, address);
    return count > 0;
}

static int64_t next_address(struct transaction *tx, const char *type, int64_t after)
{
    return sql_number(tx, SQL_ADDRESS_NEXT, VALUES(sql_integer(after), sql_text(type)), 0);
}

static void peek_type(struct transaction *tx, struct store_peek *peek)
{
    int64_t address = peek->after.address;
    if (address && peek_at(tx, peek, address, peek->after.row))
        return;
    while ((address = next_address(tx, peek->type, address))) {
        struct address names = sql_address(tx, address);
        bool wanted = !peek->only.type || address_equal(&names, &peek->only);
        address_clear(&names);
        if (wanted && peek_at(tx, peek, address, 0))
            return;
    }
}

void peek_operation(struct transaction *tx)
{
    if (tx->op->peek.id)
        peek_one(tx, &tx->op->peek);
    else
        peek_type(tx, &tx->op->peek);
}
