#include "common/log.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/timestamp.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define BACKLOG_BYTES ((size_t)1 << 20)
#define LAST_WAIT_MS 500

struct line {
    char *text;
    size_t size, written;
    STAILQ_ENTRY(line) in_backlog;
};

/* A process has one stderr, so this is global. */
static struct {
    const char *name;
    bool debugging, journal, json, never_block, socket, shared; /* set before there are threads */
    pthread_mutex_t lock;
    STAILQ_HEAD(, line) backlog;
    size_t backlog_bytes, dropped;
} sink = {
    .name = "rouse",
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .backlog = STAILQ_HEAD_INITIALIZER(sink.backlog),
};

/* What a line concerns, if anything. */
struct subject {
    const char *type, *instance;
};

static char *format_json(int priority, struct subject subject, const char *message)
{
    static const char *const levels[] = {
        [LOG_ERR] = "error", [LOG_WARNING] = "warning", [LOG_INFO] = "info", [LOG_DEBUG] = "debug"};
    json_t *object =
        json_pack("{s:o,s:s,s:s,s:s*,s:s*,s:o}", "time", timestamp_json(clock_wall()), "level",
                  levels[priority], "process", sink.name, "type", subject.type, "instance",
                  subject.instance, "message", text_json(message));
    char *text = json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII);
    char *line =
        sink.journal ? memory_format("<%d>%s\n", priority, text) : memory_format("%s\n", text);
    free(text);
    json_decref(object);
    return line;
}

static char *format_text(int priority, struct subject subject, const char *message)
{
    static const char *const words[] = {[LOG_ERR] = "error: ",
                                        [LOG_WARNING] = "warning: ",
                                        [LOG_INFO] = "",
                                        [LOG_DEBUG] = "debug: "};
    char *whole = subject.type ? memory_format("%s %s: %s", subject.type, subject.instance, message)
                               : memory_string(message);
    char *printable = text_printable(whole, strlen(whole));
    free(whole);
    char now[TIMESTAMP_TEXT_SIZE];
    char *line = sink.journal ? memory_format("<%d>%s: %s\n", priority, sink.name, printable)
                              : memory_format("%s %s: %s%s\n", timestamp_format(clock_wall(), now),
                                              sink.name, words[priority], printable);
    free(printable);
    return line;
}

/* Takes `message`. */
static void enqueue(int priority, struct subject subject, char *message)
{
    struct line *line = memory_zeroed(sizeof(*line));
    line->text = (sink.json ? format_json : format_text)(priority, subject, message);
    line->size = strlen(line->text);
    sink.backlog_bytes += line->size;
    STAILQ_INSERT_TAIL(&sink.backlog, line, in_backlog);
    free(message);
}

static void dequeue(void)
{
    struct line *line = STAILQ_FIRST(&sink.backlog);
    STAILQ_REMOVE_HEAD(&sink.backlog, in_backlog);
    sink.backlog_bytes -= line->size;
    free(line->text);
    free(line);
}

static bool writable(int patience)
{
    return poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, patience) > 0;
}

/* A line is one write, so that those of several processes do not mix. False if stderr is full. */
static bool write_first(void)
{
    struct line *line = STAILQ_FIRST(&sink.backlog);
    const char *rest = line->text + line->written;
    size_t left = line->size - line->written;
    if (sink.never_block && !sink.socket && !writable(0))
        return false;
    ssize_t size = sink.socket
                       ? send(STDERR_FILENO, rest, left, MSG_DONTWAIT | MSG_NOSIGNAL)
                       : write(STDERR_FILENO, rest, sink.shared ? MIN(left, PIPE_BUF) : left);
    if (size < 0 && errno == EAGAIN)
        return false;
    if (size > 0 && (size_t)size < left)
        line->written += (size_t)size;
    else
        dequeue();
    return true;
}

/* Once dropping has begun it lasts until the backlog is out, so that the count marks the gap. */
static bool write_backlog(void)
{
    while (!STAILQ_EMPTY(&sink.backlog)) {
        if (!write_first())
            return false;
        if (STAILQ_EMPTY(&sink.backlog) && sink.dropped > 0) {
            enqueue(LOG_WARNING, (struct subject){0},
                    memory_format("dropped %zu line%s that the log was too slow for", sink.dropped,
                                  sink.dropped == 1 ? "" : "s"));
            sink.dropped = 0;
        }
    }
    return true;
}

bool log_flush(void)
{
    pthread_mutex_lock(&sink.lock);
    bool all = write_backlog();
    pthread_mutex_unlock(&sink.lock);
    return !all;
}

static void flush_at_exit(void)
{
    int64_t limit = clock_monotonic() + LAST_WAIT_MS;
    while (log_flush() && clock_monotonic() < limit && writable(LAST_WAIT_MS))
        continue;
}

static bool is_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat file;
    if (!stream || fstat(STDERR_FILENO, &file) != 0)
        return false;
    char *ours = memory_format("%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    bool same = strcmp(stream, ours) == 0;
    free(ours);
    return same;
}

void log_open(const char *name)
{
    sink.name = name;
    sink.debugging = getenv("ROUSE_DEBUG") != NULL;
    sink.journal = is_journal();
    sink.dropped = 0;
    while (!STAILQ_EMPTY(&sink.backlog))
        dequeue();
}

void log_as_json(void)
{
    sink.json = true;
}

void log_never_block(void)
{
    struct stat file = {0};
    fstat(STDERR_FILENO, &file);
    sink.never_block = true;
    sink.socket = S_ISSOCK(file.st_mode);
    (void)atexit(flush_at_exit);
    if (!S_ISFIFO(file.st_mode) && !S_ISCHR(file.st_mode))
        return;
    /* O_NONBLOCK on the descriptor that we were given would also hit the shell that shares it.
     * Another user's pipe cannot be opened again, and then the poll before each write must do. */
    int own = open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    sink.shared = own < 0;
    if (own >= 0) {
        dup2(own, STDERR_FILENO);
        close(own);
    }
}

__attribute__((format(printf, 3, 0))) static void write_line(int priority, struct subject subject,
                                                             const char *format, va_list arguments)
{
    int saved_errno = errno;
    pthread_mutex_lock(&sink.lock);
    if (sink.dropped > 0)
        write_backlog();
    errno = saved_errno;
    /* A flood of chatter leaves room for word of trouble. */
    if (priority <= LOG_WARNING ? sink.backlog_bytes >= 2 * BACKLOG_BYTES
                                : sink.dropped > 0 || sink.backlog_bytes >= BACKLOG_BYTES) {
        sink.dropped++;
    } else {
        enqueue(priority, subject, memory_vformat(format, arguments));
        write_backlog();
    }
    pthread_mutex_unlock(&sink.lock);
    errno = saved_errno;
}

void log_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(LOG_ERR, (struct subject){0}, format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(LOG_WARNING, (struct subject){0}, format, arguments);
    va_end(arguments);
}

void log_info(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(LOG_INFO, (struct subject){0}, format, arguments);
    va_end(arguments);
}

bool log_debugging(void)
{
    return sink.debugging;
}

void log_debug(const char *format, ...)
{
    if (!sink.debugging)
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line(LOG_DEBUG, (struct subject){0}, format, arguments);
    va_end(arguments);
}

void log_instance(int priority, const char *type, const char *instance, const char *format, ...)
{
    if (priority == LOG_DEBUG && !sink.debugging)
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line(priority, (struct subject){type, instance}, format, arguments);
    va_end(arguments);
}
