/* `rouse stream`: the items that an instance has emitted. */
#include "common/stream.h"
#include "cli/base/client.h"
#include "cli/base/output.h"
#include "cli/commands/commands.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

/* Plain output has no place for the try, so the first item of a later one is pointed out. `tries`
 * has the last that was seen of each step which has had several. */
static void note_try(json_t *tries, const json_t *item)
{
    json_t *try = json_object_get(item, "try");
    const char *key = output_field(item, "key");
    if (json_integer_value(try) < 2 || json_equal(json_object_get(tries, key), try))
        return;
    json_object_set(tries, key, try);
    (void)fflush(stdout);
    output_message("try %lld of step \"%s\" follows", (long long)json_integer_value(try),
                   output_field(item, "step"));
}

static void print_data(const struct stream_cursor *item, bool on_terminal)
{
    struct blob *data = blob_copy(item->data, item->size);
    output_payload(data);
    blob_unref(data);
    if (item->size == 0 || (!on_terminal && item->data[item->size - 1] != '\n'))
        putchar('\n');
}

static void print_page(const struct invocation *invocation, const struct frame *page, json_t *tries)
{
    long long dropped = json_integer_value(json_object_get(page->header, "dropped"));
    if (dropped > 0)
        output_message("%lld earlier item%s no longer kept", dropped,
                       dropped == 1 ? " is" : "s are");
    bool on_terminal = isatty(STDOUT_FILENO);
    struct stream_cursor cursor = {0};
    for (json_t *item; (item = stream_next_read(page, &cursor));) {
        if (invocation_has(invocation, OPTION_JSON)) {
            json_t *whole = stream_item_json(item, &cursor);
            output_json(whole);
            json_decref(whole);
        } else {
            note_try(tries, item);
            print_data(&cursor, on_terminal);
        }
    }
}

/* False once nobody reads stdout, so that `stream -f | head -1` ends on a quiet stream. */
static bool pause_for_more(const json_t *page)
{
    int pause = (int)json_integer_value(json_object_get(page, "pause"));
    return fflush(stdout) == 0 && poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, pause) <= 0;
}

int stream_command(const struct invocation *invocation)
{
    struct client client;
    struct error error;
    client_init(&client, invocation);
    json_t *request = invocation_request(invocation, "stream", "instance"), *tries = json_object();
    json_object_set_new(request, "name", json_string(invocation->operands[1]));
    invocation_copy(invocation, OPTION_AFTER_ITEM, request, "after");
    const char *last_page = invocation_has(invocation, OPTION_FOLLOW) ? "ended" : "caught_up";
    int status = 0;
    for (bool more = true; more;) {
        struct frame page;
        if (client_call(&client, json_incref(request), NULL, &page, &error)) {
            print_page(invocation, &page, tries);
            json_object_set(request, "after", json_object_get(page.header, "next"));
            more = !json_is_true(json_object_get(page.header, last_page)) &&
                   pause_for_more(page.header);
        } else if (!client.lost || error.code != ERROR_UNAVAILABLE) {
            status = output_failure(&error);
            more = false;
        }
        frame_clear(&page);
    }
    json_decref(tries);
    json_decref(request);
    client_clear(&client);
    return status;
}
