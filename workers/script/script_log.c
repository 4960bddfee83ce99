#include "workers/script/script_log.h"

#include "common/clock.h"
#include "common/run_file.h"
#include "common/utf8.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define FIRST_SHOW_MS 1000
#define SHOW_GAP_MS 200
#define MOST_SHOWN_BYTES ((size_t)16 << 10) /* at a time */

void script_log_end_line(struct script_log *log)
{
    if (log->line_size > 0)
        run_log_add(&log->run->log, (struct run_log_source){.path = log->source}, log->line,
                    log->line_size);
    log->line_size = 0;
}

/* Whole lines go on together. One that is too long goes in pieces. */
void script_log_hear(const struct command_piece *piece, void *listener)
{
    struct script_log *log = listener;
    if (log->echo)
        fwrite(piece->bytes, 1, piece->size, stderr);
    /* A step may end a line that the script began, but two branches never share one. */
    if (*log->source && strcmp(log->source, piece->source) != 0)
        script_log_end_line(log);
    memcpy(log->source, piece->source, sizeof(log->source));

    for (size_t at = 0, taken; at < piece->size; at += taken) {
        const char *bytes = piece->bytes + at;
        taken = MIN(piece->size - at, sizeof(log->line) - log->line_size);
        const char *newline = memrchr(bytes, '\n', taken);
        if (newline)
            taken = (size_t)(newline - bytes) + 1;
        memcpy(log->line + log->line_size, bytes, taken);
        log->line_size += taken;
        if (newline || log->line_size == sizeof(log->line))
            script_log_end_line(log);
    }
}

static bool is_text(const char *bytes, size_t size)
{
    uint32_t character;
    for (size_t at = 0, length; at < size; at += length)
        if ((length = utf8_decode(bytes + at, size - at, &character)) == 0 || character == 0)
            return false;
    return true;
}

static void say(struct script_log *log, const char *text)
{
    run_log_add(&log->run->log, (struct run_log_source){.level = "warning"}, text, strlen(text));
}

static void show(struct script_log *log, const struct command_state *state)
{
    const char *first = state->output + log->shown, *end = state->output + state->size;
    const char *newline = state->over ? end - 1 : memrchr(first, '\n', (size_t)(end - first));
    if (!newline)
        return;
    end = newline + 1;
    log->shown = (size_t)(end - state->output);

    const char *from = first;
    if ((size_t)(end - first) > MOST_SHOWN_BYTES) {
        newline = memchr(end - MOST_SHOWN_BYTES, '\n', MOST_SHOWN_BYTES);
        from = newline ? newline + 1 : end;
    }
    log->binary = !is_text(from, (size_t)(end - from));
    if (log->binary) {
        say(log, "stdout is not text, so the rest of it is only in the result");
        return;
    }
    if (from > first) {
        char text[80];
        snprintf(text, sizeof(text), "%td bytes of stdout are only in the result", from - first);
        say(log, text);
    }
    if (end > from)
        run_log_add(&log->run->log, (struct run_log_source){.stream = "stdout"}, from,
                    (size_t)(end - from));
}

int64_t script_log_stdout(struct script_log *log, const struct command_state *state, int file)
{
    bool begun = log->shown > 0;
    if (state->size <= log->shown || log->binary || log->run->replaying ||
        (state->exited && !begun))
        return NEVER;
    int64_t now = clock_monotonic();
    if (log->show_at == 0)
        log->show_at = now + (begun ? SHOW_GAP_MS : FIRST_SHOW_MS);
    if (now < log->show_at && !state->over)
        return log->show_at;
    if (!run_file_has_operations(file))
        show(log, state);
    log->show_at = 0;
    return NEVER;
}
