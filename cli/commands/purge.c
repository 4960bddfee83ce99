/* `purge`: deletes old finished instances. */
#include "cli/base/client.h"
#include "cli/base/output.h"
#include "cli/commands/commands.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Elsewhere a bare number is seconds. Whoever types one here is likelier to mean days. */
static bool check_unit(const char *age, struct error *error)
{
    return !age || age[strspn(age, "0123456789. ")] || !strpbrk(age, "123456789") ||
           error_set(error, ERROR_INVALID, "--older-than needs a unit, such as %sd", age);
}

int purge_command(const struct invocation *invocation)
{
    struct error error;
    if (!check_unit(invocation_text(invocation, OPTION_OLDER_THAN), &error))
        return output_failure(&error);
    json_t *request = invocation_request(invocation, "purge", NULL);
    invocation_copy(invocation, OPTION_TYPE, request, "type");
    invocation_copy(invocation, OPTION_STATUS, request, "status");
    invocation_copy(invocation, OPTION_OLDER_THAN, request, "older_than");
    invocation_copy(invocation, OPTION_DRY_RUN, request, "dry_run");

    struct client client;
    struct frame reply = {0};
    bool watched = isatty(STDERR_FILENO), more = true;
    long long purged = 0;
    client_init(&client, invocation);
    bool good = client_send(&client, request, NULL, &error);
    while (good && more) {
        good = client_receive(&client, &reply, &error);
        more = json_is_true(json_object_get(reply.header, "more"));
        purged = json_integer_value(json_object_get(reply.header, "purged"));
        if (watched && more)
            fprintf(stderr, "%lld so far\r", purged);
        else if (watched)
            fprintf(stderr, "%30s\r", "");
        output_warning(reply.header);
        frame_clear(&reply);
    }
    client_clear(&client);
    if (!good)
        return output_failure(&error);
    printf(invocation_has(invocation, OPTION_JSON) ? "{\"purged\":%lld}\n" : "%lld\n", purged);
    return 0;
}
