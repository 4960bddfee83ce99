#include "cli/base/listing.h"

#include "cli/base/client.h"
#include "cli/base/output.h"

static void print_page(json_t *page, void *context)
{
    struct listing *listing = context;
    size_t index;
    const json_t *object;
    json_array_foreach (json_object_get(page, listing->key), index, object) {
        if (invocation_has(listing->invocation, OPTION_JSON)) {
            output_json(object);
            continue;
        }
        if (!listing->begun)
            table_add_row(&listing->table, listing->headings);
        listing->begun = true;
        listing->add_rows(listing, object);
    }
    table_flush(&listing->table);
}

int listing_print(struct listing *listing, json_t *request)
{
    struct client client;
    struct error error;
    client_init(&client, listing->invocation);
    bool done = client_pages(&client, request, print_page, listing, &error);
    client_clear(&client);
    return done ? 0 : output_failure(&error);
}
