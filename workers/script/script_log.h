/* Turns what a script writes into the lines of its run's log. */
#pragma once

#include "common/command.h"
#include "common/command_source.h"
#include "workers/c/run.h"

#define SCRIPT_LOG_LONGEST_LINE 2048

/* It is ready once `run` is set. */
struct script_log {
    struct run *run;
    bool echo;                          /* stderr also goes to the worker's own */
    char line[SCRIPT_LOG_LONGEST_LINE]; /* of stderr, not yet ended */
    size_t line_size;
    char source[COMMAND_SOURCE_SIZE]; /* of that line */
    /* Of stdout: */
    size_t shown;    /* how much has been dealt with */
    int64_t show_at; /* when to show more, or 0 if nothing waits */
    bool binary;
};

/* A command's `listen`, with a struct script_log as its listener. */
void script_log_hear(const struct command_piece *piece, void *listener);

/* Sends a line of stderr that was never ended. */
void script_log_end_line(struct script_log *log);

/* Logs the new lines of a plain script's stdout, and returns when to call again, or NEVER. It
 * begins only once the script has run on for a second after printing, so that the result of one
 * that prints and exits stays out of the log. `file` is the run's: see common/run_file.h. */
int64_t script_log_stdout(struct script_log *log, const struct command_state *state, int file);
