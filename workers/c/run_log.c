#include "workers/c/run_log.h"

#include "common/clock.h"
#include "common/frame.h"
#include "common/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ALLOWANCE_MS 1000
#define ALLOWED_LINES 10000
#define ALLOWED_BYTES ((size_t)1 << 20)

static void queue(struct run_log *log, struct run_log_source source, const char *lines, size_t size)
{
    json_t *header = json_pack("{s:s, s:s, s:s*, s:s*}", "op", "log", "token", log->token, "level",
                               source.level, "stream", source.stream);
    if (source.path && *source.path)
        json_object_set_new(header, "source", text_json(source.path));
    if (source.handle)
        json_object_set_new(header, "handle", json_integer(source.handle));
    size_t length;
    char *line = frame_line(header, size, &length);
    link_queue(log->link, line, length);
    link_queue(log->link, lines, size);
    free(line);
    json_decref(header);
}

static void report_dropped(struct run_log *log)
{
    char text[80];
    if (log->dropped == 0)
        return;
    snprintf(text, sizeof(text), "dropped %zu line%s: too much to log\n", log->dropped,
             log->dropped == 1 ? "" : "s");
    queue(log, (struct run_log_source){.level = "warning"}, text, strlen(text));
    log->dropped = 0;
}

/* Returns how much of `lines` may be sent. Once a line is dropped so is the rest of that second. */
static size_t spend(struct run_log *log, const char *lines, size_t size, bool congested)
{
    size_t allowed = 0;
    for (size_t at = 0, length; at < size; at += length) {
        const char *newline = memchr(lines + at, '\n', size - at);
        length = newline ? (size_t)(newline - lines) + 1 - at : size - at;
        log->bytes += length;
        if (congested || log->dropped > 0 || ++log->lines > ALLOWED_LINES ||
            log->bytes > ALLOWED_BYTES)
            log->dropped++;
        else
            allowed += length;
    }
    return allowed;
}

void run_log_add(struct run_log *log, struct run_log_source source, const char *lines, size_t size)
{
    struct link *link = log->link;
    int64_t now = clock_monotonic();
    link_lock(link);
    bool congested = link_congested(link);
    if (!congested && now - log->since >= ALLOWANCE_MS) {
        report_dropped(log);
        log->since = now;
        log->lines = log->bytes = 0;
    }
    size_t allowed = spend(log, lines, size, congested);
    if (allowed > 0)
        queue(log, source, lines, allowed);
    link_unlock(link);
}

void run_log_report_dropped(struct run_log *log)
{
    link_lock(log->link);
    report_dropped(log);
    link_unlock(log->link);
}
