#include "cli/script/user_code.h"

#include "common/memory.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void user_code_init(struct user_code *code)
{
    code->script = memory_string(getenv("ROUSE_SCRIPT"));
    const char *function = getenv("ROUSE_FUNCTION");
    code->function = code->script && function && *function;
    unsetenv("ROUSE_SCRIPT");
    unsetenv("ROUSE_FUNCTION");
}

void user_code_clear(struct user_code *code)
{
    free(code->script);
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
    how.argv = call ? script : how.argv;
    how.variables = variables;
    struct command_result result = command_run(&how);
    for (size_t i = 0; i < count; i++)
        free(variables[i]);
    free(variables);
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
    char *shell[] = {"/bin/sh", "-euc", (char *)text, NULL};
    how.argv = shell;
    return run(code, handle, code->script ? text : NULL, how);
}

void user_code_add_undo(const struct user_code *code, json_t *request, const char *text)
{
    if (!text)
        return;
    char *through_script = NULL;
    if (code->script) {
        char *call = text_shell_word(text);
        char *script = text_shell_word(code->script);
        through_script = memory_format("export ROUSE_CALL=%s; exec %s", call, script);
        free(script);
        free(call);
    }
    json_object_set_new(request, "undo", command_undo_json(through_script ?: text));
    free(through_script);
}
