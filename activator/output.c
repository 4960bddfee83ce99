#include "activator/output.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/log_quota.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/utf8.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <syslog.h>
#include <unistd.h>

/* A longer line is split. This is also the most that is read from one worker in a turn of the
 * loop. */
#define LINE_BYTES 4000
#define TAIL_BYTES 768

struct output {
    const struct target *target;
    pid_t pid;
    int fd;
    struct event *readable;
    size_t line_size, tail_size;
    char line[LINE_BYTES + 1], tail[TAIL_BYTES];
};

static void keep_tail(struct output *output, const char *bytes, size_t size)
{
    size_t added = MIN(size, TAIL_BYTES), kept = MIN(output->tail_size, TAIL_BYTES - added);
    memmove(output->tail, output->tail + output->tail_size - kept, kept);
    memcpy(output->tail + kept, bytes + size - added, added);
    output->tail_size = kept + added;
}

static struct log_quota *quota_of(const struct output *output)
{
    const struct config_rate *rate = &output->target->service->log_rate;
    return log_quota_of(output->target->address.type, rate->count, rate->interval,
                        clock_monotonic());
}

static void log_line(const struct output *output, struct log_quota *quota, const char *line,
                     size_t size)
{
    if (size > 0 && line[size - 1] == '\r')
        size--;
    /* A line may open with a syslog priority such as <3>, as it may for systemd's journal. */
    bool ranked = size >= 3 && line[0] == '<' && line[1] >= '0' && line[1] <= '7' && line[2] == '>';
    int priority = ranked ? line[1] - '0' : LOG_INFO;
    if ((priority == LOG_DEBUG && !log_debugging()) || !log_quota_take(quota, size))
        return;
    const char *type = output->target->address.type;
    char *text = ranked ? text_from_bytes(line + 3, size - 3) : text_from_bytes(line, size);
    if (priority <= LOG_ERR)
        log_error("%s[%d]: %s", type, output->pid, text);
    else if (priority == LOG_WARNING)
        log_warning("%s[%d]: %s", type, output->pid, text);
    else if (priority < LOG_DEBUG)
        log_info("%s[%d]: %s", type, output->pid, text);
    else
        log_debug("%s[%d]: %s", type, output->pid, text);
    free(text);
}

static void log_whole_lines(struct output *output)
{
    struct log_quota *quota = quota_of(output);
    char *start = output->line, *end = start + output->line_size;
    for (char *stop; (stop = memchr(start, '\n', (size_t)(end - start))); start = stop + 1)
        log_line(output, quota, start, (size_t)(stop - start));
    if (end - start > LINE_BYTES) {
        size_t size = utf8_cut(start, LINE_BYTES);
        log_line(output, quota, start, size);
        start += size;
    }
    output->line_size = (size_t)(end - start);
    memmove(output->line, start, output->line_size);
}

static ssize_t read_some(struct output *output)
{
    char *space = output->line + output->line_size;
    ssize_t size = read(output->fd, space, sizeof(output->line) - output->line_size);
    if (size == 0)
        event_del(output->readable);
    if (size > 0) {
        keep_tail(output, space, (size_t)size);
        output->line_size += (size_t)size;
        log_whole_lines(output);
    }
    return size;
}

/* Reads only what is in the pipe now, because a process that keeps writing would otherwise hold the
 * activator here. */
static void read_waiting(struct output *output)
{
    int waiting = 0;
    ioctl(output->fd, FIONREAD, &waiting);
    for (ssize_t size; waiting > 0 && (size = read_some(output)) > 0;)
        waiting -= (int)size;
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    read_some(context);
}

struct output *output_open(struct event_base *base, const struct target *target, int *writer,
                           struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        error_set(error, ERROR_UNAVAILABLE, "cannot make a pipe: %s", strerror(errno));
        return NULL;
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    if (fchown(ends[1], target->service->identity->uid, (gid_t)-1) != 0)
        log_debug("%s: cannot give its output to its user: %s", target->address.type,
                  strerror(errno));
    *writer = ends[1];
    return output_take(base, target, ends[0]);
}

struct output *output_take(struct event_base *base, const struct target *target, int fd)
{
    struct output *output = memory_zeroed(sizeof(*output));
    output->target = target;
    output->fd = fd;
    output->readable = event_new(base, fd, EV_READ | EV_PERSIST, on_readable, output);
    assert(output->readable);
    event_add(output->readable, NULL);
    return output;
}

int output_hand_over(struct output *output)
{
    read_waiting(output);
    if (output->line_size > 0)
        log_line(output, quota_of(output), output->line, output->line_size);
    output->line_size = 0;
    return output->fd;
}

void output_name(struct output *output, pid_t pid)
{
    output->pid = pid;
}

char *output_tail(struct output *output)
{
    read_waiting(output);
    const char *start = output->tail, *end = start + output->tail_size;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    const char *cut = memchr(start, '\n', (size_t)(end - start));
    if (output->tail_size == TAIL_BYTES && cut)
        start = cut + 1;
    char words[TAIL_BYTES];
    size_t size = 0;
    for (; start < end; start++) {
        if (!isspace((unsigned char)*start))
            words[size++] = *start;
        else if (size > 0 && words[size - 1] != ' ')
            words[size++] = ' ';
    }
    return size > 0 ? text_printable(words, size) : NULL;
}

void output_close(struct output *output)
{
    if (!output)
        return;
    int fd = output_hand_over(output);
    event_free(output->readable);
    close(fd);
    free(output);
}
