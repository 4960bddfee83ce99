/* `list`: every instance that matches, a page at a time. */
#include "cli/base/client.h"
#include "cli/base/output.h"
#include "cli/base/table.h"
#include "cli/commands/commands.h"
#include "cli/commands/tries.h"
#include "common/memory.h"
#include "common/utf8.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REASON_BYTES 80
#define NAMES_LISTED 5

static const char *const headings[] = {"ID", "TYPE", "STATUS", "CREATED", "DETAIL"};

static char *describe_wait(const json_t *instance)
{
    char *names = output_names(instance, "waiting_for", "waiting_count", NAMES_LISTED);
    char *timer = output_relative(output_field(instance, "next_timer"));
    char *text = memory_format("%s%s%s%s%s", *names ? "waits for " : "", names,
                               *names && *timer ? "; " : "", *timer ? "timer " : "", timer);
    free(timer);
    free(names);
    return text;
}

static char *shortened(const char *text)
{
    size_t length = utf8_prefix(text, REASON_BYTES);
    return memory_format("%.*s%s", (int)length, text, text[length] ? "..." : "");
}

static char *describe_running(const json_t *instance, const char *machine)
{
    char *whole = tries_describe(json_array_get(json_object_get(instance, "running"), 0));
    char *first = shortened(whole);
    long long others = json_integer_value(json_object_get(instance, "running_count")) - 1;
    char *text = others > 0 ? memory_format("on %s: %s; and %lld more", machine, first, others)
                            : memory_format("on %s: %s", machine, first);
    free(first);
    free(whole);
    return text;
}

static char *describe_state(const json_t *instance)
{
    const char *machine = output_field(json_object_get(instance, "owner"), "machine");
    if (json_array_size(json_object_get(instance, "running")) > 0)
        return describe_running(instance, machine);
    const char *reason = output_field(instance, "reason");
    if (*reason)
        return shortened(reason);
    if (*machine && strcmp(output_field(instance, "status"), "executing") == 0)
        return memory_format("on %s", machine);
    return describe_wait(instance);
}

static char *describe(const json_t *instance)
{
    char *state = describe_state(instance);
    long long warnings = json_integer_value(json_object_get(instance, "warning_count"));
    if (warnings == 0)
        return state;
    char *text = memory_format("%lld warning%s%s%s", warnings, warnings == 1 ? "" : "s",
                               *state ? "; " : "", state);
    free(state);
    return text;
}

static void print_rows(json_t *page, void *context)
{
    struct table *table = context;
    const json_t *instances = json_object_get(page, "instances");
    if (table->widths[0] == 0 && json_array_size(instances) > 0)
        table_add_row(table, headings);
    size_t index;
    const json_t *instance;
    json_array_foreach (instances, index, instance) {
        table_add(table, output_field(instance, "id"));
        table_add(table, output_field(instance, "type"));
        table_add(table, output_field(instance, "status"));
        table_take(table, output_relative(output_field(instance, "created")));
        table_take(table, describe(instance));
    }
    table_flush(table);
}

static void print_objects(json_t *page, void *context)
{
    (void)context;
    size_t index;
    const json_t *instance;
    json_array_foreach (json_object_get(page, "instances"), index, instance)
        output_json(instance);
}

static void print_count(json_t *page, void *context)
{
    const struct invocation *invocation = context;
    if (invocation_has(invocation, OPTION_JSON))
        output_json(page);
    else
        printf("%lld\n", json_integer_value(json_object_get(page, "count")));
}

int list_command(const struct invocation *invocation)
{
    json_t *request = invocation_request(invocation, "list", NULL);
    invocation_copy(invocation, OPTION_TYPE, request, "type");
    invocation_copy(invocation, OPTION_STATUS, request, "status");
    invocation_copy(invocation, OPTION_LABEL, request, "labels");
    invocation_copy(invocation, OPTION_RUNNABLE, request, "runnable");
    invocation_copy(invocation, OPTION_ACTIVATABLE, request, "activatable");
    invocation_copy(invocation, OPTION_EXPIRED, request, "expired");
    invocation_copy(invocation, OPTION_WARNED, request, "warned");
    invocation_copy(invocation, OPTION_PARENT, request, "parent");
    invocation_copy(invocation, OPTION_COUNT, request, "count");

    struct client client;
    struct error error;
    struct table table = {.columns = COUNT_OF(headings)};
    bool listed;
    client_init(&client, invocation);
    if (invocation_has(invocation, OPTION_COUNT))
        listed = client_pages(&client, request, print_count, (void *)invocation, &error);
    else if (invocation_has(invocation, OPTION_JSON))
        listed = client_pages(&client, request, print_objects, NULL, &error);
    else
        listed = client_pages(&client, request, print_rows, &table, &error);
    client_clear(&client);
    return listed ? 0 : output_failure(&error);
}
