#include "cli/commands/run_follow.h"

#include "cli/base/output.h"
#include "common/memory.h"
#include "common/stored_command.h"
#include "common/stored_output.h"
#include "common/text.h"
#include "common/utf8.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Between looks for more output. The gap grows while there is none. */
#define FIRST_GAP_MS 10
#define LONGEST_GAP_MS 250
#define CHUNK_BYTES ((size_t)64 << 10)

struct stream {
    const char *name;
    FILE *to;
    struct stored_output kept;
    off_t shown;
    bool has_gap;
};

static char *farewell;

static void detach(int number)
{
    if (write(STDERR_FILENO, farewell, strlen(farewell)) < 0)
        _exit(128 + number);
    /* A shell ends its loop only if the command has died of the signal. */
    signal(number, SIG_DFL);
    raise(number);
}

/* The id as the last argument of a command. A new string. */
static char *as_argument(const char *id)
{
    char *word = text_shell_word(id);
    char *argument = memory_format("%s%s", *id == '-' ? "-- " : "", word);
    free(word);
    return argument;
}

void run_follow_allow_detach(const char *id)
{
    char *word = as_argument(id);
    farewell = memory_format("\nrouse: detached; %s goes on\n"
                             "  to follow it: rouse logs --local -f %s\n"
                             "  to cancel it: rouse cancel --local --now %s\n",
                             id, word, word);
    free(word);
    signal(SIGINT, detach);
    signal(SIGTERM, detach);
    if (signal(SIGHUP, detach) == SIG_IGN)
        signal(SIGHUP, SIG_IGN);
}

/* `bytes` is followed by a NUL. Returns how many it has shown. */
static size_t show_on_terminal(FILE *to, const char *bytes, size_t size)
{
    if (size == CHUNK_BYTES && strlen(bytes) == size)
        size = utf8_prefix(bytes, size - UTF8_LONGEST);
    for (size_t start = 0, at = 0; at <= size; at++) {
        if (at < size && bytes[at] != '\n' && bytes[at] != '\t' && bytes[at] != '\r')
            continue;
        char *text = text_printable(bytes + start, at - start);
        fputs(text, to);
        free(text);
        if (at < size)
            fputc(bytes[at], to);
        start = at + 1;
    }
    return size;
}

/* Shows the next piece. False if there is none. */
static bool show_more(struct stream *stream)
{
    stored_output_hold(&stream->kept, stream->shown);
    char bytes[CHUNK_BYTES + 1];
    ssize_t size = pread(stream->kept.fd, bytes, CHUNK_BYTES, stream->shown);
    if (size <= 0)
        return false;
    off_t first = stored_output_first(&stream->kept);
    if (first > stream->shown) {
        output_message("%lld bytes of its %s are left out here, as only the newest are kept",
                       (long long)(first - stream->shown), stream->name);
        stream->shown = first;
        stream->has_gap = true;
        return true;
    }
    bytes[size] = '\0';
    if (isatty(fileno(stream->to)))
        size = (ssize_t)show_on_terminal(stream->to, bytes, (size_t)size);
    else
        fwrite(bytes, 1, (size_t)size, stream->to);
    output_flush();
    stream->shown += size;
    return true;
}

static bool show_both(struct stream streams[2])
{
    bool any = show_more(&streams[0]);
    return show_more(&streams[1]) || any;
}

static int read_status(const char *home)
{
    char text[16] = "";
    int fd = stored_command_open(home, STORED_STATUS, O_RDONLY);
    if (fd < 0)
        return 0;
    ssize_t size = read(fd, text, sizeof(text) - 1);
    close(fd);
    return size > 0 ? (int)strtol(text, NULL, 10) : 0;
}

/* The daemon writes times in one form, so they compare as text. */
static bool ended_late(struct client *client, const char *id)
{
    json_t *shown = client_query(client, json_pack("{ss ss}", "op", "show", "instance", id),
                                 &(struct error){0});
    const char *deadline = output_field(shown, "deadline");
    bool late = *deadline && strcmp(output_field(shown, "finished"), deadline) >= 0;
    json_decref(shown);
    return late;
}

static int conclude(struct client *client, const char *id, const char *home, const json_t *outcome)
{
    const char *status = output_field(outcome, "status"), *reason = output_field(outcome, "reason");
    output_instance_warnings(outcome);
    if (strcmp(status, "completed") == 0)
        return 0;

    bool suspended = strcmp(status, "suspended") == 0;
    char *word = as_argument(id);
    output_message("%s %s %s%s%.*s", id, suspended ? "is" : "ended as", status, *reason ? ": " : "",
                   (int)strcspn(reason, "\n"), reason);
    if (suspended || strcmp(status, "failed") == 0)
        output_message("for the way on, run: rouse show --local %s", word);
    free(word);
    if (strcmp(status, "failed") != 0)
        return error_exit_status(ERROR_FAILED);
    if (ended_late(client, id))
        return error_exit_status(ERROR_TIMEOUT);
    return read_status(home) ?: error_exit_status(ERROR_FAILED);
}

static bool await(struct client *client, const char *id, struct stream streams[2],
                  struct frame *reply, struct error *error)
{
    if (!client_send(client, json_pack("{ss ss}", "op", "wait", "instance", id), NULL, error))
        return false;
    struct pollfd answer = {.fd = client->fd, .events = POLLIN};
    for (int gap = 0; poll(&answer, 1, gap) <= 0;)
        gap = show_both(streams) ? 0 : MIN(gap + FIRST_GAP_MS, LONGEST_GAP_MS);
    return client_receive(client, reply, error);
}

int run_follow(struct client *client, const char *id, const char *home)
{
    struct stream streams[] = {{.name = STORED_STDOUT, .to = stdout},
                               {.name = STORED_STDERR, .to = stderr}};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        stored_output_open(&streams[i].kept, home, streams[i].name);
        stored_output_hold(&streams[i].kept, 0);
    }
    struct frame reply = {0};
    struct error error;
    bool answered;
    /* If the daemon dies, the next request starts another. */
    do {
        frame_clear(&reply);
        client->lost = false;
        answered = await(client, id, streams, &reply, &error);
    } while (!answered && client->lost);
    while (show_both(streams))
        continue;
    int status = answered ? conclude(client, id, home, reply.header) : output_failure(&error);
    frame_clear(&reply);
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        stored_output_close(&streams[i].kept);
    /* A program that reads this output must not take a part for the whole. */
    bool misleads = streams[0].has_gap && !isatty(STDOUT_FILENO);
    return status == 0 && misleads ? error_exit_status(ERROR_FAILED) : status;
}
