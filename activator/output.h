/* Logs what a worker writes to its stdout and stderr, a line at a time, within its log_rate. */
#pragma once

#include "activator/target.h"
#include "common/error.h"

#include <event2/event.h>
#include <sys/types.h>

struct output;

/* Gives the pipe's writing end in `*writer`. The pipe belongs to the service's user, so that the
 * worker can open /dev/stderr. */
struct output *output_open(struct event_base *base, const struct target *target, int *writer,
                           struct error *error);

/* For a restart. The first logs a line that is not yet whole, and returns the pipe's reading end.
 * The second takes that. */
int output_hand_over(struct output *output);
struct output *output_take(struct event_base *base, const struct target *target, int fd);

/* Sets the pid that the logged lines show. */
void output_name(struct output *output, pid_t pid);

/* The last of what has been written by now, as a new string on one line; NULL if nothing has. */
char *output_tail(struct output *output);

/* Logs what is left. `output` may be NULL. */
void output_close(struct output *output);
