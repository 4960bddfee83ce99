#include "cli/script/user_code.h"

#include "cli/script/load.h"
#include "cli/script/shell.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void user_code_init(struct user_code *code)
{
    code->script = memory_string(getenv("ROUSE_SCRIPT"));
    const char *function = getenv("ROUSE_FUNCTION");
    code->function = code->script && function && *function;
    code->functions = code->script ? memory_string(getenv("ROUSE_FUNCTIONS")) : NULL;
    unsetenv("ROUSE_FUNCTIONS");
    unsetenv("ROUSE_SCRIPT");
    unsetenv("ROUSE_FUNCTION");
}

void user_code_clear(struct user_code *code)
{
    free(code->script);
    free(code->functions);
}

char *user_code_quote(char *const *argv)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        abort();
    for (size_t i = 0; argv[i]; i++) {
        char *word = text_shell_word(argv[i]);
        fprintf(stream, "%s%s", i ? " " : "", word);
        free(word);
    }
    fclose(stream);
    return text;
}

/* With a `call`, runs the script in place of `how.argv`. */
static struct command_result run(const struct user_code *code, int64_t handle, const char *call,
                                 struct command how)
{
    char **variables = NULL;
    size_t count = 0;
    *APPEND(variables, count) = memory_format("ROUSE_HANDLE=%" PRId64, handle);
    for (char *const *given = how.variables; given && *given; given++)
        *APPEND(variables, count) = memory_string(*given);
    if (call)
        *APPEND(variables, count) = memory_format("ROUSE_CALL=%s", call);
    *APPEND(variables, count) = NULL;

    char *script[] = {code->script, NULL};
    /* Only a step's code has a guard, and it can make no operation. */
    char **command = load_command(call ? script : how.argv, !how.guard);
    how.argv = command;
    how.variables = variables;
    struct command_result result = command_run(&how);
    words_free(command);
    words_free(variables);
    return result;
}

struct command_result user_code_run_words(const struct user_code *code, int64_t handle,
                                          struct command how)
{
    char *call = code->function ? user_code_quote(how.argv) : NULL;
    struct command_result result = run(code, handle, call, how);
    free(call);
    return result;
}

struct command_result user_code_run_text(const struct user_code *code, int64_t handle,
                                         const char *text, struct command how)
{
    char **shell = shell_command(text);
    how.argv = shell;
    struct command_result result = run(code, handle, code->script ? text : NULL, how);
    words_free(shell);
    return result;
}

/* Takes `command`, and returns it as a line of shell. */
static char *line_of(char **command)
{
    char *line = user_code_quote(command);
    words_free(command);
    return line;
}

/* The script's shell may have no pipefail, so another runs the pipeline. There each of the script's
 * functions is one that calls the script. */
static char *define_functions(const struct user_code *code)
{
    struct words names = {0};
    words_split(&names, code->functions ?: "");
    char *definitions = memory_string("");
    for (size_t i = 0; i < names.count; i++) {
        char *script = line_of(load_command((char *[]){code->script, NULL}, false));
        char *more = memory_format("%s%s() { ROUSE_CALL=%s %s \"$@\"; }; ", definitions,
                                   names.items[i], names.items[i], script);
        free(script);
        free(definitions);
        definitions = more;
    }
    words_free(names.items);
    return definitions;
}

struct command_result user_code_run_pipeline(const struct user_code *code, int64_t handle,
                                             const char *text, struct command how)
{
    char *definitions = define_functions(code);
    char **shell = shell_pipeline(definitions, text, how.argv);
    how.argv = shell;
    struct command_result result = run(code, handle, NULL, how);
    words_free(shell);
    free(definitions);
    return result;
}

/* Whoever runs an undo gives it to /bin/sh, so any other shell is named in the text. */
static char *undo_text(const struct user_code *code, const char *text)
{
    if (!code->script && !getenv("ROUSE_SHELL"))
        return memory_string(text);
    char *line = line_of(code->script ? load_command((char *[]){code->script, NULL}, true)
                                      : shell_command(text));
    char *call = text_shell_word(text);
    char *whole = code->script ? memory_format("export ROUSE_CALL=%s; exec %s", call, line)
                               : memory_format("exec %s", line);
    free(call);
    free(line);
    return whole;
}

void user_code_add_undo(const struct user_code *code, json_t *request, const char *text)
{
    if (!text)
        return;
    char *whole = undo_text(code, text);
    json_object_set_new(request, "undo", command_undo_json(whole));
    free(whole);
}
