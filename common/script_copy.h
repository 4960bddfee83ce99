/* Runs a shell script from a copy of its text, so that one load sees one version of it.
 *
 * A shell reads its script as it goes, and rouse.sh starts the script again for each function. So
 * the script worker reads the text once for each load, keeps it in a file in memory, and has the
 * shell of the #! line evaluate that, with $0 still naming the script. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* What the script worker tells the `rouse` commands of a load. */
#define SCRIPT_COPY_VARIABLE "ROUSE_PROGRAM_COPY" /* the file in memory: see shared_fd.h */
#define SCRIPT_COPY_PROGRAM "ROUSE_PROGRAM"       /* the path that it stands for */
/* Holds the text itself, for as long as the shell needs to start. */
#define SCRIPT_COPY_TEXT "ROUSE_TEXT"

/* The text in `fd` as a new string. NULL unless it is a script of up to 1 MiB for sh, dash, ash or
 * bash. */
char *script_copy_read(int fd);

/* Whether the script asks bash for its own file, which bash knows only if it has opened it. */
bool script_copy_needs_file(const char *text);

/* The command that does what `argv` would if the file argv[0] held `text`. The shell reads the text
 * from the path `copy`, or from SCRIPT_COPY_TEXT if that is NULL. Free it with words_free(). */
char **script_copy_command(const char *text, const char *copy, char *const *argv);
