/* The shell that runs a script's quoted commands: the service's `shell`, or a default. Free what
 * these return with words_free(). */
#pragma once

/* For a branch, a cleanup or an undo. */
char **shell_command(const char *text);

/* For `step --sh`, where a failure of any stage of a pipeline is a failure of the whole.
 * `definitions` is shell code that comes first. `arguments`, which may be NULL, become $1 and on.
 */
char **shell_pipeline(const char *definitions, const char *text, char *const *arguments);
