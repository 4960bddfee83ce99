#include "host/store/rules/alert.h"

#include "common/memory.h"
#include "common/text.h"
#include "host/store/rules/machine.h"
#include "host/store/rules/show.h"
#include "host/store/rules/start.h"

#include <stdlib.h>
#include <string.h>

void alert_replace(struct transaction *tx, const struct store_caps *types, size_t count)
{
    json_t *before = sql_pairs(tx, SQL_ALERT_TYPES, NO_VALUES);
    for (size_t i = 0; i < count; i++) {
        struct value type = sql_text(types[i].type);
        bool known = json_object_del(before, types[i].type) == 0;
        if (types[i].on_failure.type)
            sql_run(tx, SQL_ALERT_PUT,
                    VALUES(type, sql_text(tx->machine),
                           sql_integer(sql_address_number(tx, &types[i].on_failure))));
        else if (known)
            sql_run(tx, SQL_ALERT_DELETE, VALUES(type));
    }
    bool shared = machine_has_peers(tx);
    const char *type;
    json_t *machine;
    json_object_foreach (before, type, machine)
        if (!shared && strcmp(json_string_value(machine), tx->machine) == 0)
            sql_run(tx, SQL_ALERT_DELETE, VALUES(sql_text(type)));
    json_decref(before);
}

/* Returns the number of the address at which the type's alerts start, or 0 if it has none. */
static int64_t find_alert_address(struct transaction *tx, const char *type)
{
    return sql_number(tx, SQL_ALERT_READ, VALUES(sql_text(type)), 0);
}

static void start_alert(struct transaction *tx, int64_t address, const char *subject,
                        const char *cause, json_t *description)
{
    json_object_set_new(description, "cause", json_string(cause));
    char id[ID_SIZE], *input = json_dumps(description, JSON_COMPACT);
    id_ordered(id);
    struct start start = {
        .id = memory_string(id),
        .address = sql_address(tx, address),
        .input = blob_copy(input, strlen(input)),
        .labels = json_pack("{so}", "alert_for", text_json(subject)),
        .starter_kind = memory_string("alert"),
        .starter_name = memory_string(subject),
    };
    start_from(tx, ORIGIN_ALERT, &start);
    start_clear(&start);
    free(input);
}

void alert_raise(struct transaction *tx, const struct state *state, const char *cause)
{
    if (state->origin_kind == ORIGIN_ALERT)
        return;
    struct address own = sql_address(tx, state->at.address);
    int64_t address = find_alert_address(tx, own.type);
    address_clear(&own);
    if (!address)
        return;
    json_t *description = show_in_full(tx, state);
    if (state->unread_alert)
        json_object_set_new(description, "reason", text_json(state->unread_alert));
    start_alert(tx, address, state->id, cause, description);
    json_decref(description);
}

void alert_raise_about(struct transaction *tx, const char *type, const char *subject,
                       const char *cause, json_t *description)
{
    int64_t address = find_alert_address(tx, type);
    if (address)
        start_alert(tx, address, subject, cause, description);
    json_decref(description);
}
