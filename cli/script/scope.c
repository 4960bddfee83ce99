/* `scope`: runs a command whose operations share a timeout, locks or an undo. */
#include "cli/base/output.h"
#include "cli/script/directive.h"
#include "cli/script/hidden_failure.h"
#include "cli/script/script.h"
#include "cli/script/user_code.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

struct scope {
    struct user_code code;
    const char *name;
    char **argv;
};

/* Adds the names in "a, b" to `names`. */
static bool split_variables(const char *list, json_t *names, struct error *error)
{
    bool valid = true;
    while (valid && *(list += strspn(list, ", "))) {
        size_t length = strcspn(list, ",");
        while (list[length - 1] == ' ')
            length--;
        char *name = memory_format("%.*s", (int)length, list);
        valid = text_check_name("a variable in --sync", name, error);
        json_array_append_new(names, text_json(name));
        free(name);
        list += length;
    }
    return valid;
}

static struct command_result run_body(const struct directive *directive, void *context)
{
    const struct scope *scope = context;
    struct command how = {.argv = scope->argv,
                          .inherit_input = true,
                          .output = COMMAND_INHERIT,
                          .quiet = directive->quiet,
                          .source = scope->name};
    return user_code_run_words(&scope->code, directive->handle, how);
}

int scope_command(const struct invocation *invocation)
{
    json_t *request = invocation_request(invocation, "scope", "name");
    invocation_copy(invocation, OPTION_TIMEOUT, request, "timeout");
    invocation_copy(invocation, OPTION_ATOMIC, request, "atomic");
    invocation_copy(invocation, OPTION_LOCK, request, "lock");
    invocation_copy(invocation, OPTION_SLOTS, request, "slots");
    if (invocation_has(invocation, OPTION_SYNC)) {
        struct error error;
        json_t *names = json_array();
        json_object_set_new(request, "sync", names);
        if (!split_variables(invocation_text(invocation, OPTION_SYNC), names, &error)) {
            json_decref(request);
            return output_failure(&error);
        }
    }
    struct scope scope = {.name = invocation->operands[0], .argv = invocation->argv};
    user_code_init(&scope.code);
    user_code_add_undo(&scope.code, request, invocation_text(invocation, OPTION_UNDO));

    struct frame last;
    struct directive_follower follower = {.run = run_body, .context = &scope};
    int status = directive_follow(invocation, request, NULL, &follower, &last);
    hidden_failure_check(invocation, status);
    frame_clear(&last);
    user_code_clear(&scope.code);
    return status;
}
