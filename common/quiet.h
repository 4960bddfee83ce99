/* Keeps what a script says again on replay out of the log.
 *
 * Code that has run before is started quiet: whoever reads its stderr drops what comes, until a
 * mark. The `rouse` command that gets the first new answer writes that mark into the same pipe,
 * which it finds through ROUSE_QUIET, so the cut is exact wherever its own stderr may go. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* "ROUSE_QUIET=...", as a new string, for code whose stderr this process reads from `pipe`. */
char *quiet_variable(int pipe);

/* Whether this process's stderr is such a pipe, and not one that the script chose. */
bool quiet_covers_stderr(void);

/* Marks the pipe that ROUSE_QUIET names, if it still exists. */
void quiet_end(void);

/* Takes the marks out of bytes read from such a pipe, and returns how many are left. `*first` is
 * where the first mark was, or SIZE_MAX. */
size_t quiet_strip(char *bytes, size_t size, size_t *first);
