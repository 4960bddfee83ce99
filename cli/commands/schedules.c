/* `schedules`: each schedule, and when it is next due. */
#include "cli/base/client.h"
#include "cli/base/output.h"
#include "cli/base/table.h"
#include "cli/commands/commands.h"
#include "common/memory.h"

#include <stdlib.h>

static const char *const headings[] = {"TYPE", "NAME", "CRON",        "ZONE",
                                       "NEXT", "LAST", "LAST SUCCESS"};

static char *describe_next(const json_t *schedule, size_t index)
{
    const char *local =
        json_string_value(json_array_get(json_object_get(schedule, "next_local"), index));
    const char *time = json_string_value(json_array_get(json_object_get(schedule, "next"), index));
    if (!time || !local)
        return memory_string("never");
    char *relative = output_relative(time);
    char *text = memory_format("%s (%s)", local, relative);
    free(relative);
    return text;
}

static void add_rows(struct table *table, const json_t *schedule)
{
    table_add(table, output_field(schedule, "type"));
    table_add(table, output_field(schedule, "name"));
    table_add(table, output_field(schedule, "cron"));
    table_add(table, json_string_value(json_object_get(schedule, "timezone")) ?: "local");
    table_take(table, describe_next(schedule, 0));
    table_add(table, output_field(schedule, "last_status"));
    table_take(table, output_relative(output_field(schedule, "last_success")));
    for (size_t i = 1; i < json_array_size(json_object_get(schedule, "next")); i++) {
        char *next = describe_next(schedule, i);
        table_add_row(table, (const char *const[]){"", "", "", "", next, "", ""});
        free(next);
    }
}

int schedules_command(const struct invocation *invocation)
{
    json_t *request = invocation_request(invocation, "schedules", "type");
    invocation_copy(invocation, OPTION_NEXT, request, "count");
    struct error error;
    json_t *answer = client_query_once(invocation, request, &error);
    if (!answer)
        return output_failure(&error);
    struct table table = {.columns = COUNT_OF(headings)};
    size_t index;
    const json_t *schedule;
    json_array_foreach (json_object_get(answer, "schedules"), index, schedule) {
        if (invocation_has(invocation, OPTION_JSON)) {
            output_json(schedule);
            continue;
        }
        if (index == 0)
            table_add_row(&table, headings);
        add_rows(&table, schedule);
    }
    table_flush(&table);
    json_decref(answer);
    return 0;
}
