/* Owners and their leases. */
#include "common/memory.h"
#include "common/text.h"
#include "host/store/rules/alert.h"
#include "host/store/rules/caps.h"
#include "host/store/rules/ending.h"
#include "host/store/rules/rules.h"
#include "host/store/rules/update.h"

#include <stdlib.h>
#include <string.h>

void owner_register_host(struct transaction *tx)
{
    const struct store_register_host *host = &tx->op->register_host;
    if (!host->type || strcmp(host->type, "*") != 0) {
        error_set(&tx->op->error, ERROR_ACTIVATION,
                  "a generic host registers with the service type \"*\"");
        return;
    }
    for (size_t i = 0; i < json_array_size(host->activations); i++) {
        const char *name = json_string_value(json_array_get(host->activations, i));
        if (!name || (strcmp(name, "spawn") != 0 && strcmp(name, "fork") != 0))
            error_set(&tx->op->error, ERROR_ACTIVATION,
                      "there is no activation type \"%s\": only \"spawn\" and \"fork\"",
                      name ? name : "");
    }
    if (tx->op->error.code != ERROR_NONE)
        return;
    caps_replace(tx, host->caps, host->caps_count);
    alert_replace(tx, host->caps, host->caps_count);
}

void owner_list(struct transaction *tx)
{
    tx->op->owners.owners = sql_pairs(tx, SQL_OWNERS_OF_MACHINE, VALUES(sql_text(tx->machine)));
}

void owner_add(struct transaction *tx)
{
    const struct store_add_owner *add = &tx->op->add_owner;
    int64_t address = sql_address_number(tx, &add->address);
    sql_run(tx, SQL_OWNER_ADD,
            VALUES(sql_text(add->owner), sql_text(tx->host), sql_text(tx->machine),
                   sql_integer(address), sql_text(add->process), sql_integer(add->max_attempts),
                   sql_text(tx->now.boot), sql_integer(tx->now.lease + tx->lease)));
}

void owner_renew(struct transaction *tx)
{
    json_t *owners = tx->op->renew.owners = json_object();
    struct values values =
        VALUES(sql_text(tx->host), sql_text(tx->now.boot), sql_integer(tx->now.lease + tx->lease));
    for (const struct value *row = sql_query(tx, SQL_OWNERS_RENEW, values); row; row = sql_next(tx))
        json_object_set_new(owners, row[0].text, json_true());
}

/* Drops an owner. The ids of the instances that it held are added to `unlocked`, unless that is
 * NULL. */
static void drop(struct transaction *tx, const char *id, struct loss loss, json_t *unlocked)
{
    const struct value *row = sql_query(tx, SQL_OWNER_FIND, VALUES(sql_text(id)));
    if (!row)
        return;
    struct values owner = VALUES(row[0]);
    loss.max_attempts = row[2].integer;
    loss.with_worker = true;

    store_row *held = NULL;
    size_t count = 0;
    int64_t executing = 0;
    for (row = sql_query(tx, SQL_OWNER_HOLDINGS, owner); row; row = sql_next(tx)) {
        *APPEND(held, count) = row[0].integer;
        executing += row[1].integer;
    }
    loss.shared = executing > 1;

    sql_prefetch(tx, SQL_INSTANCE_LOCK, held, count, VALUES(EACH_ROW));
    struct state state;
    for (size_t i = 0; i < count && state_read(tx, held[i], &state); i++) {
        ending_lose(tx, &state, &loss);
        update_instance(tx, &state);
        if (unlocked)
            json_array_append_new(unlocked, text_json(state.id));
        state_clear(&state);
    }
    free(held);
    sql_run(tx, SQL_OWNER_DELETE, owner);
}

void owner_drop(struct transaction *tx)
{
    const struct store_drop_owner *asked = &tx->op->drop_owner;
    drop(tx, asked->owner, (struct loss){.reason = asked->reason, .blameless = asked->blameless},
         NULL);
}

void owner_reclaim(struct transaction *tx)
{
    json_t *expired =
        sql_pairs(tx, SQL_OWNERS_EXPIRED,
                  VALUES(sql_text(tx->host), sql_text(tx->now.boot), sql_integer(tx->now.lease)));
    tx->op->reclaim.instances = json_array();
    const char *id;
    json_t *machine;
    json_object_foreach (expired, id, machine) {
        char *reason = memory_format("the lease of its owner on machine \"%s\" expired",
                                     json_string_value(machine));
        drop(tx, id, (struct loss){.reason = reason}, tx->op->reclaim.instances);
        free(reason);
    }
    json_decref(expired);
}
