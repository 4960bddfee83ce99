#include "workers/c/run_log.h"

#include "common/clock.h"
#include "workers/c/run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ALLOWANCE_MS 1000
#define ALLOWED_LINES 10000
#define ALLOWED_BYTES ((size_t)1 << 20)
#define MOST_UNSENT_BYTES ((size_t)4 << 20)

static void queue(struct run *run, const char *level, const char *lines, size_t size)
{
    json_t *header =
        json_pack("{s:s, s:s, s:s*}", "op", "log", "token", run->token, "level", level);
    size_t length;
    char *line = frame_line(header, size, &length);
    link_queue(&run->session->link, line, length);
    link_queue(&run->session->link, lines, size);
    free(line);
    json_decref(header);
}

static void report_dropped(struct run *run)
{
    char text[80];
    if (run->log.dropped == 0)
        return;
    snprintf(text, sizeof(text), "dropped %zu line%s: too much to log\n", run->log.dropped,
             run->log.dropped == 1 ? "" : "s");
    queue(run, "warning", text, strlen(text));
    run->log.dropped = 0;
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

void run_log_add(struct run *run, const char *level, const char *lines, size_t size)
{
    struct link *link = &run->session->link;
    int64_t now = clock_monotonic();
    link_lock(link);
    bool congested = link->queued.size > MOST_UNSENT_BYTES;
    if (!congested && now - run->log.since >= ALLOWANCE_MS) {
        report_dropped(run);
        run->log = (struct run_log){.since = now};
    }
    size_t allowed = spend(&run->log, lines, size, congested);
    if (allowed > 0)
        queue(run, level, lines, allowed);
    link_unlock(link);
}

void run_log_report_dropped(struct run *run)
{
    link_lock(&run->session->link);
    report_dropped(run);
    link_unlock(&run->session->link);
}
