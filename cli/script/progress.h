/* `progress`: inside a step, says how far it is.
 *
 * The text goes through a pipe to the `rouse step` that runs the try, which tells the host. So it
 * arrives before the try's end, and the command returns at once even while there is no host. */
#pragma once

#define PROGRESS_VARIABLE "ROUSE_PROGRESS_PIPE"

/* Empties that pipe, which must not block, and returns the last text in it as a new string, or
 * NULL. */
char *progress_take(int pipe);
