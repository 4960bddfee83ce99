/* `locks`: who holds each lock, and who waits for it. */
#include "cli/base/listing.h"
#include "cli/base/output.h"
#include "cli/base/table.h"
#include "cli/commands/commands.h"
#include "common/memory.h"

static const char *const headings[] = {"GROUP",    "KEY",    "SLOTS", "PLACE",
                                       "INSTANCE", "STATUS", "SINCE"};

static void begin_row(struct table *table, const json_t *lock)
{
    table_add(table, output_field(lock, "group"));
    table_add(table, output_field(lock, "key"));
    table_take(table, memory_format("%lld", json_integer_value(json_object_get(lock, "slots"))));
}

static void add_requests(struct table *table, const json_t *lock, bool waiting)
{
    const json_t *requests = json_object_get(lock, waiting ? "waiters" : "holders"), *request;
    size_t index;
    json_array_foreach (requests, index, request) {
        begin_row(table, lock);
        table_take(table, waiting ? memory_format("waits %zu", index + 1) : memory_string("holds"));
        table_add(table, output_field(request, "instance"));
        table_add(table, output_field(request, "status"));
        table_take(table, output_relative(output_field(request, "since")));
    }
    long long others =
        json_integer_value(json_object_get(lock, waiting ? "waiter_count" : "holder_count")) -
        (long long)json_array_size(requests);
    if (others <= 0)
        return;
    begin_row(table, lock);
    table_add(table, waiting ? "waits" : "holds");
    table_take(table, memory_format("(%lld more)", others));
    table_add(table, "");
    table_add(table, "");
}

static void add_lock(struct listing *listing, const json_t *lock)
{
    add_requests(&listing->table, lock, false);
    add_requests(&listing->table, lock, true);
}

int locks_command(const struct invocation *invocation)
{
    json_t *request = invocation_request(invocation, "locks", "key");
    invocation_copy(invocation, OPTION_TYPE, request, "type");
    struct listing listing = {
        invocation, "locks", headings, {.columns = COUNT_OF(headings)}, add_lock};
    return listing_print(&listing, request);
}
