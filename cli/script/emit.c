/* `rouse emit`: adds an item to a stream, or one for each line of stdin. */
#include "cli/base/output.h"
#include "cli/base/payload.h"
#include "cli/base/run_env.h"
#include "cli/script/operation.h"
#include "cli/script/script.h"
#include "common/limits.h"
#include "common/repeatable.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool emit(const struct invocation *invocation, struct client *client,
                 const struct blob *payload, const struct error *unreadable, struct error *error)
{
    json_t *request = client_operation(invocation_request(invocation, "emit", "name"));
    invocation_copy(invocation, OPTION_LINES, request, "lines");
    if (unreadable)
        operation_mark_unreadable(request, unreadable);
    if (run_env_in_step())
        repeatable_make(request);
    struct frame reply;
    bool answered = client_call(client, request, payload, &reply, error);
    frame_clear(&reply);
    return answered;
}

static bool emit_one(const struct invocation *invocation, struct client *client,
                     struct error *error)
{
    struct blob *payload = NULL;
    struct error cause;
    bool readable =
        payload_from_options(invocation, OPTION_DATA, OPTION_DATA_FILE, &payload, &cause);
    bool answered = emit(invocation, client, payload, readable ? NULL : &cause, error);
    blob_unref(payload);
    return answered;
}

/* The size of as many whole lines as one request may have. */
static size_t whole_lines(const char *text, size_t size)
{
    size_t taken = 0;
    const char *end;
    for (int i = 0; i < LIMIT_EMIT_LINES && (end = memchr(text + taken, '\n', size - taken)); i++)
        taken = (size_t)(end - text) + 1;
    return taken;
}

/* The lines that arrive during one commit go together in the next. */
static bool emit_lines(const struct invocation *invocation, struct client *client,
                       struct error *error)
{
    static char text[LIMIT_ITEM_BYTES + sizeof("\r\n")];
    size_t size = 0;
    for (bool ended = false; !ended || size > 0;) {
        size_t taken = ended ? size : whole_lines(text, size);
        if (taken > 0) {
            struct blob *lines = blob_copy(text, taken);
            bool answered = emit(invocation, client, lines, NULL, error);
            blob_unref(lines);
            if (!answered)
                return false;
            size -= taken;
            memmove(text, text + taken, size);
            continue;
        }
        if (size == sizeof(text))
            return error_set(error, ERROR_LIMIT, "a line is past the limit of %zu KiB for an item",
                             LIMIT_ITEM_BYTES >> 10);
        ssize_t count = TEMP_FAILURE_RETRY(read(STDIN_FILENO, text + size, sizeof(text) - size));
        if (count < 0)
            return error_set(error, ERROR_INVALID, "cannot read stdin: %m");
        size += (size_t)count;
        ended = count == 0;
    }
    return true;
}

int emit_command(const struct invocation *invocation)
{
    bool lines = invocation_has(invocation, OPTION_LINES);
    if (lines && !run_env_in_step())
        return output_misuse("emit --lines works only inside a step, because a replay would run "
                             "the command that writes the lines again");
    struct client client;
    struct error error;
    client_init(&client, invocation);
    bool emitted = (lines ? emit_lines : emit_one)(invocation, &client, &error);
    client_clear(&client);
    return emitted ? 0 : output_failure(&error);
}
