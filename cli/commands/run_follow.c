#include "cli/commands/run_follow.h"

#include "cli/base/output.h"
#include "common/memory.h"
#include "common/stored_command.h"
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
/* How the reason of an instance that passed its deadline begins. */
#define TIMED_OUT "the instance timed out"

struct stream {
    const char *name;
    FILE *to;
    int fd; /* -1 until the worker has made the file */
    off_t shown;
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
static bool show_more(struct stream *stream, const char *home)
{
    if (stream->fd < 0)
        stream->fd = stored_command_open(home, stream->name, O_RDONLY);
    char bytes[CHUNK_BYTES + 1];
    ssize_t size = pread(stream->fd, bytes, CHUNK_BYTES, stream->shown);
    if (size <= 0)
        return false;
    bytes[size] = '\0';
    if (isatty(fileno(stream->to)))
        size = (ssize_t)show_on_terminal(stream->to, bytes, (size_t)size);
    else
        fwrite(bytes, 1, (size_t)size, stream->to);
    fflush(stream->to);
    stream->shown += size;
    return true;
}

static bool show_both(struct stream streams[2], const char *home)
{
    bool any = show_more(&streams[0], home);
    return show_more(&streams[1], home) || any;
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

static int conclude(const char *id, const char *home, const json_t *outcome)
{
    const char *status = output_field(outcome, "status"), *reason = output_field(outcome, "reason");
    const json_t *warnings = json_object_get(outcome, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        output_message("warning: %s: %s", output_field(json_array_get(warnings, i), "kind"),
                       output_field(json_array_get(warnings, i), "message"));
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
    if (strncmp(reason, TIMED_OUT, strlen(TIMED_OUT)) == 0)
        return error_exit_status(ERROR_TIMEOUT);
    return read_status(home) ?: error_exit_status(ERROR_FAILED);
}

static bool await(struct client *client, const char *id, const char *home, struct stream streams[2],
                  struct frame *reply, struct error *error)
{
    if (!client_send(client, json_pack("{ss ss}", "op", "wait", "instance", id), NULL, error))
        return false;
    struct pollfd answer = {.fd = client->fd, .events = POLLIN};
    for (int gap = 0; poll(&answer, 1, gap) <= 0;)
        gap = show_both(streams, home) ? 0 : MIN(gap + FIRST_GAP_MS, LONGEST_GAP_MS);
    return client_receive(client, reply, error);
}

int run_follow(struct client *client, const char *id, const char *home)
{
    struct stream streams[] = {{STORED_STDOUT, stdout, -1, 0}, {STORED_STDERR, stderr, -1, 0}};
    struct frame reply = {0};
    struct error error;
    bool answered;
    /* If the daemon dies, the next request starts another. */
    do {
        frame_clear(&reply);
        client->lost = false;
        answered = await(client, id, home, streams, &reply, &error);
    } while (!answered && client->lost);
    while (show_both(streams, home))
        continue;
    int status = answered ? conclude(id, home, reply.header) : output_failure(&error);
    frame_clear(&reply);
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        if (streams[i].fd >= 0)
            close(streams[i].fd);
    return status;
}
