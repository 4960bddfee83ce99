/* `machines`: the machines that share the store. */
#include "cli/base/client.h"
#include "cli/base/output.h"
#include "cli/base/table.h"
#include "cli/commands/commands.h"
#include "common/memory.h"

static const char *const headings[] = {"MACHINE", "STATE",   "WORKERS", "RUNNING",
                                       "VERSION", "STARTED", "SEEN"};

static void add_machine(struct table *table, const json_t *machine)
{
    table_add(table, output_field(machine, "machine"));
    table_add(table, output_field(machine, "state"));
    table_take(table,
               memory_format("%lld", json_integer_value(json_object_get(machine, "workers"))));
    table_take(table,
               memory_format("%lld", json_integer_value(json_object_get(machine, "running"))));
    table_add(table, output_field(machine, "version"));
    table_take(table, output_relative(output_field(machine, "started")));
    table_take(table, output_relative(output_field(machine, "seen")));
}

int machines_command(const struct invocation *invocation)
{
    struct error error;
    json_t *reply =
        client_query_once(invocation, invocation_request(invocation, "machines", NULL), &error);
    if (!reply)
        return output_failure(&error);
    bool as_json = invocation_has(invocation, OPTION_JSON);
    struct table table = {.columns = COUNT_OF(headings)};
    if (!as_json)
        table_add_row(&table, headings);
    size_t index;
    const json_t *machine;
    json_array_foreach (json_object_get(reply, "machines"), index, machine) {
        if (as_json)
            output_json(machine);
        else
            add_machine(&table, machine);
    }
    table_flush(&table);
    json_decref(reply);
    return 0;
}
