/* A script's code, as a step, a scope, a branch or an undo runs it.
 *
 * A shell function cannot be executed, so rouse.sh names its script in ROUSE_SCRIPT, and sets
 * ROUSE_FUNCTION when the command after `--` is a function. The script is then run with shell text
 * in ROUSE_CALL, which rouse.sh evaluates once the functions are defined. */
#pragma once

#include "common/command.h"

#include <jansson.h>

struct user_code {
    char *script; /* or NULL */
    bool function;
    char *functions; /* those that the text of --sh names, with spaces between; or NULL */
};

/* Takes rouse.sh's variables out of the environment: they are meant for this process alone. */
void user_code_init(struct user_code *code);
void user_code_clear(struct user_code *code);

/* The words as one line of shell. A new string. */
char *user_code_quote(char *const *argv);

/* Both run under `handle`, and otherwise as `how` says: first its `argv`, then the shell `text`. */
struct command_result user_code_run_words(const struct user_code *code, int64_t handle,
                                          struct command how);
struct command_result user_code_run_text(const struct user_code *code, int64_t handle,
                                         const char *text, struct command how);

/* The same for the text of `step --sh`, whose arguments are `how.argv`. */
struct command_result user_code_run_pipeline(const struct user_code *code, int64_t handle,
                                             const char *text, struct command how);

/* Adds `text` to `request` as its undo, unless it is NULL. */
void user_code_add_undo(const struct user_code *code, json_t *request, const char *text);
