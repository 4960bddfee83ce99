/* Pauses a type, and lets it go on. caps.c holds its instances back meanwhile. */
#include "host/store/rules/caps.h"
#include "host/store/rules/notice.h"
#include "host/store/rules/rules.h"
#include "host/store/rules/update.h"

#include <stdlib.h>

/* A loaded instance needs no claim, so it would otherwise go on for as long as it had work. */
static void unload_all(struct transaction *tx, int64_t address)
{
    size_t count;
    store_row *rows = sql_numbers(tx, SQL_LOADED_OF_TYPE, VALUES(sql_integer(address)), &count);
    sql_prefetch(tx, SQL_INSTANCE_LOCK, rows, count, VALUES(EACH_ROW));
    for (size_t i = 0; i < count; i++) {
        struct state state = {0};
        if (state_read(tx, rows[i], &state) && !state.unload) {
            state.unload = true;
            state.signal++;
            update_instance(tx, &state);
        }
        state_clear(&state);
    }
    free(rows);
}

void pause_operation(struct transaction *tx)
{
    struct store_pause *asked = &tx->op->pause;
    struct values type = VALUES(sql_text(asked->type));
    bool paused = sql_query(tx, SQL_PAUSE_FIND, type) != NULL;
    int64_t address = sql_number(tx, SQL_ADDRESS_OF_TYPE, type, 0);
    if (!paused && !address && !asked->declared) {
        error_set(&tx->op->error, ERROR_NOT_FOUND, "no service type '%s'", asked->type);
        return;
    }
    asked->changed = paused == asked->off;
    if (!asked->changed)
        return;
    sql_run(tx, asked->off ? SQL_PAUSE_DELETE : SQL_PAUSE_ADD, type);
    caps_changed(tx);
    if (address && asked->off)
        notice_room(tx, address);
    else if (address)
        unload_all(tx, address);
}
