#include "cli/script/step_link.h"

#include "cli/base/output.h"
#include "cli/base/run_env.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/run_file.h"
#include "common/text.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define ASK_GAP_MS 50
#define CHECK_GAP_MS 500
/* Each ask carries the output, so a large one is sent less often to a host that is not ready. */
#define RESENT_BYTES_PER_MS ((size_t)16 << 10)

void step_link_open(struct step_link *link, const struct invocation *invocation, json_t *request)
{
    *link = (struct step_link){.request = client_operation(request), .check_at = NEVER};
    client_init(&link->client, invocation);
    link->client.operating = true;
    run_file_note_operation(run_env_file());
    run_file_mark(run_env_file(), RUN_MARK_TRYING);
}

static void forget_code(struct step_link *link)
{
    json_decref(link->rejoin);
    json_decref(link->end);
    blob_unref(link->output);
    free(link->progress);
    free(link->stop_cause);
    link->rejoin = link->end = NULL;
    link->output = NULL;
    link->progress_owed = false;
    link->progress = link->stop_cause = NULL;
}

void step_link_close(struct step_link *link)
{
    run_file_unmark(run_env_file(), RUN_MARK_TRYING);
    forget_code(link);
    json_decref(link->request);
    client_clear(&link->client);
}

static void stop(struct step_link *link, int status, const char *cause)
{
    if (link->stop_cause)
        return;
    link->stop_status = status;
    link->stop_cause = memory_string(cause);
}

/* The worker usually ends the running code now. If it does not, the next check does. */
static void give_up(struct step_link *link, const char *reason)
{
    if (!link->over)
        link->over = memory_string(reason);
    link->ask_at = NEVER;
    link->check_at = clock_monotonic() + CHECK_GAP_MS;
}

static void lose(struct step_link *link, const char *reason)
{
    client_disconnect(&link->client);
    if (link->over || !link->rejoin || !run_env_goes_on()) {
        give_up(link, reason);
        return;
    }
    link->ask_at = clock_monotonic() + (link->stranded ? ASK_GAP_MS : 0);
    link->check_at = clock_monotonic() + CHECK_GAP_MS;
    link->stranded = true;
}

/* Sends something under the try's handle, unless ask() is about to. */
static void tell(struct step_link *link, json_t *request, const struct blob *payload)
{
    if (link->over || link->ask_at != NEVER)
        return;
    struct error error;
    json_object_set(request, "token", json_object_get(link->request, "token"));
    json_object_set_new(request, "handle", json_integer(link->handle));
    if (!client_write(&link->client, request, payload, &error))
        lose(link, error.message);
}

static void tell_progress(struct step_link *link)
{
    json_t *request = json_pack("{ss so}", "op", "progress", "text", text_json(link->progress));
    link->progress_owed = false;
    tell(link, request, NULL);
    json_decref(request);
}

/* A host that is not there reads nothing, and a write to a full socket would hold up the try. */
static bool has_room(const struct step_link *link)
{
    return poll(&(struct pollfd){.fd = link->client.fd, .events = POLLOUT}, 1, 0) == 1;
}

/* Returns false if the request cannot be made at all. */
static bool ask(struct step_link *link, struct error *error)
{
    link->ask_at = NEVER;
    json_object_set_new(link->request, "id", json_integer(++link->client.last_id));
    if (link->stranded)
        json_object_set(link->request, "rejoin", link->rejoin);
    if (!client_write(&link->client, link->request, NULL, error)) {
        if (!link->stranded && (error->code != ERROR_UNAVAILABLE || !link->client.in_run))
            return false;
        lose(link, error->message);
    }
    if (link->progress)
        tell_progress(link);
    if (link->end)
        tell(link, link->end, link->output);
    return true;
}

/* Deals with a frame that is the link's own business, and returns false for any other. */
static bool absorb(struct step_link *link, const struct frame *frame, bool running)
{
    const json_t *header = frame->header;
    if (strcmp(output_field(header, "do"), "interrupt") == 0) {
        if (json_is_true(json_object_get(header, "stop")) &&
            json_integer_value(json_object_get(header, "handle")) == link->handle)
            stop(link, (int)json_integer_value(json_object_get(header, "status")),
                 json_string_value(json_object_get(header, "message")) ?: "stopped");
        return true;
    }
    struct error error;
    bool failed = !frame_check(header, &error);
    if (failed && error.code == ERROR_UNAVAILABLE && (link->stranded || !link->handle))
        link->ask_at = clock_monotonic() + ASK_GAP_MS +
                       (int64_t)(blob_size(link->output) / RESENT_BYTES_PER_MS);
    else if (link->stranded || running || (failed && error.code == ERROR_OWNERSHIP_LOST))
        give_up(link, failed ? error.message : "the host that began this step has gone");
    else
        return false;
    return true;
}

/* Goes through what has been read. Returns true with a frame that is not the link's own business.
 */
static bool take(struct step_link *link, struct frame *frame, bool running)
{
    struct error error;
    enum frame_progress progress;
    while ((progress = frame_reader_next(&link->client.reader, frame, &error)) == FRAME_READY) {
        if (!absorb(link, frame, running))
            return true;
        frame_clear(frame);
    }
    if (progress == FRAME_BROKEN)
        lose(link, error.message);
    return false;
}

static void fill(struct step_link *link)
{
    if (TEMP_FAILURE_RETRY(frame_reader_fill(&link->client.reader, link->client.fd)) <= 0)
        lose(link, "the connection to the daemon was lost");
}

/* Ends the running code if nobody is left to take its outcome, unless the worker is doing that. */
static void check(struct step_link *link)
{
    link->check_at = clock_monotonic() + CHECK_GAP_MS;
    if (!link->over && !run_env_goes_on())
        give_up(link, "its worker has ended it");
    if (link->over && !run_file_is_marked(run_env_file(), RUN_MARK_STOPPING))
        stop(link, error_exit_status(ERROR_INTERRUPTED), link->over);
}

int64_t step_link_tend(struct step_link *link, bool readable)
{
    struct frame frame;
    struct error error;
    if (readable && link->client.fd >= 0)
        fill(link);
    take(link, &frame, true);
    int64_t now = clock_monotonic();
    if (now >= link->ask_at)
        ask(link, &error);
    if (now >= link->check_at)
        check(link);
    if (link->progress_owed && has_room(link))
        tell_progress(link);
    return MIN(link->ask_at, link->progress_owed ? now + ASK_GAP_MS : link->check_at);
}

static void begin_code(struct step_link *link, json_t *directive)
{
    static const char *const keys[] = {"handle", "attempt", "key", "now", "place"};
    forget_code(link);
    link->handle = json_integer_value(json_object_get(directive, "handle"));
    if (strcmp(output_field(directive, "do"), "try") != 0)
        return;
    link->rejoin = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(link->rejoin, keys[i], json_object_get(directive, keys[i]));
}

bool step_link_next(struct step_link *link, struct frame *frame, struct error *error)
{
    *frame = (struct frame){0};
    while (!take(link, frame, false)) {
        if (link->over)
            run_env_abandon(link->over);
        if (link->ask_at == NEVER) {
            fill(link);
            continue;
        }
        int64_t left = link->ask_at - clock_monotonic();
        if (left > 0)
            poll(NULL, 0, (int)left);
        if (!ask(link, error))
            return false;
    }
    if (json_object_get(frame->header, "do"))
        begin_code(link, frame->header);
    return client_accept(&link->client, frame, error);
}

void step_link_progress(struct step_link *link, char *text)
{
    free(link->progress);
    link->progress = text;
    link->progress_owed = true;
}

void step_link_end(struct step_link *link, json_t *end, struct blob *output)
{
    link->end = end;
    link->output = blob_ref(output);
    if (link->progress_owed)
        tell_progress(link);
    tell(link, end, output);
}
