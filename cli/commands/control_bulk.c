#include "cli/commands/control_bulk.h"

#include "cli/base/client.h"
#include "cli/base/output.h"
#include "common/clock.h"
#include "common/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Commands in flight at once. They share commits, and their replies fit in the socket's buffer. */
#define PAGE 128
#define PROGRESS_GAP_MS 200

struct bulk {
    const struct invocation *invocation;
    const struct verb *verb;
    struct client client;
    json_t *request;
    int64_t matches, seen, done, refused;
    int64_t progress_at; /* NEVER unless someone is watching */
};

static bool is(const json_t *instance, const char *key, const char *value)
{
    return strcmp(output_field(instance, key), value) == 0;
}

static bool finished(const json_t *instance)
{
    return !is(instance, "finished", "");
}

static bool unfinished(const json_t *instance)
{
    return !finished(instance);
}

static bool going(const json_t *instance)
{
    return unfinished(instance) && !is(instance, "status", "suspended");
}

static bool resumable(const json_t *instance)
{
    return is(instance, "pending", "suspend") ||
           (is(instance, "status", "suspended") && !is(instance, "suspension", "in_doubt"));
}

static bool retryable(const json_t *instance)
{
    return json_is_true(json_object_get(instance, "retryable"));
}

static bool loaded_and_idle(const json_t *instance)
{
    return is(instance, "status", "idle") && json_is_object(json_object_get(instance, "owner"));
}

static const struct verb {
    const char *name, *done;
    bool (*applies)(const json_t *instance);
    const char *usual_status; /* that the filter has if it names none */
} verbs[] = {
    {"suspend", "suspended", going},     {"resume", "resumed", resumable},
    {"cancel", "cancelled", unfinished}, {"terminate", "terminated", unfinished},
    {"delete", "deleted", finished},     {"unload", "unloaded", loaded_and_idle, "idle"},
    {"wake", "woke", unfinished},        {"retry", "retried", retryable, "failed"},
};

static const struct verb *find_verb(const char *name)
{
    const struct verb *verb = verbs;
    while (verb < verbs + COUNT_OF(verbs) - 1 && strcmp(verb->name, name) != 0)
        verb++;
    return verb;
}

bool control_bulk_has_filter(const struct invocation *invocation)
{
    return invocation_has(invocation, OPTION_TYPE) || invocation_has(invocation, OPTION_STATUS) ||
           invocation_has(invocation, OPTION_LABEL);
}

static json_t *list_request(const struct bulk *bulk)
{
    json_t *request =
        json_pack("{ss si ss*}", "op", "list", "limit", PAGE, "status", bulk->verb->usual_status);
    invocation_copy(bulk->invocation, OPTION_TYPE, request, "type");
    invocation_copy(bulk->invocation, OPTION_STATUS, request, "status");
    invocation_copy(bulk->invocation, OPTION_LABEL, request, "labels");
    return request;
}

static void print_done(struct bulk *bulk, const char *id)
{
    bulk->done++;
    if (!invocation_has(bulk->invocation, OPTION_JSON)) {
        output_line(id);
        return;
    }
    json_t *summary = json_pack("{ss}", "id", id);
    output_json(summary);
    json_decref(summary);
}

static bool send_command(struct bulk *bulk, const char *id, struct error *error)
{
    json_t *request = json_copy(bulk->request);
    json_object_set_new(request, "instance", json_string(id));
    invocation_copy(bulk->invocation, OPTION_STATUS, request, "if_status");
    return client_send(&bulk->client, request, NULL, error);
}

/* Reads a reply for each of `ids`, which were the last requests. An instance may refuse; any other
 * failure would be the same for the rest. */
static bool take_replies(struct bulk *bulk, const char *const *ids, int64_t count,
                         struct error *error)
{
    bool good = true;
    for (int64_t i = 0; i < count && !bulk->client.lost; i++) {
        struct frame reply;
        struct error failure;
        bool done = client_receive(&bulk->client, &reply, &failure);
        int64_t back =
            bulk->client.last_id - json_integer_value(json_object_get(reply.header, "id"));
        frame_clear(&reply);
        if (done && back >= 0 && back < count) {
            print_done(bulk, ids[count - 1 - back]);
        } else if (!done && (failure.code == ERROR_CONFLICT || failure.code == ERROR_LOCKED ||
                             failure.code == ERROR_NOT_FOUND)) {
            output_message("%s", failure.message);
            bulk->refused++;
        } else if (!done && good) {
            *error = failure;
            good = false;
        }
    }
    return good;
}

static bool take_page(struct bulk *bulk, const json_t *instances, struct error *error)
{
    const char *ids[PAGE];
    int64_t count = 0;
    for (size_t i = 0; i < json_array_size(instances) && i < PAGE && bulk->seen < bulk->matches;
         i++) {
        const json_t *instance = json_array_get(instances, i);
        const char *id = output_field(instance, "id");
        bulk->seen++;
        if (!bulk->verb->applies(instance))
            continue;
        if (invocation_has(bulk->invocation, OPTION_DRY_RUN))
            print_done(bulk, id);
        else if (send_command(bulk, id, error))
            ids[count++] = id;
        else
            return false;
    }
    return take_replies(bulk, ids, count, error);
}

static bool count_matches(struct bulk *bulk, struct error *error)
{
    json_t *request = list_request(bulk);
    json_object_set_new(request, "count", json_true());
    json_t *answer = client_query(&bulk->client, request, error);
    bool counted = answer != NULL;
    bulk->matches = json_integer_value(json_object_get(answer, "count"));
    json_decref(answer);
    return counted;
}

/* It looks at no more than matched at first, so that new arrivals cannot keep it going. */
static bool walk(struct bulk *bulk, struct error *error)
{
    json_t *request = list_request(bulk);
    bool good = true, more = true;
    while (good && more && bulk->seen < bulk->matches) {
        json_t *page = client_query(&bulk->client, json_incref(request), error);
        good = page && take_page(bulk, json_object_get(page, "instances"), error);
        more = json_is_integer(json_object_get(page, "next"));
        json_object_set(request, "after", json_object_get(page, "next"));
        json_decref(page);
        if (clock_monotonic() >= bulk->progress_at) {
            fprintf(stderr, "%" PRId64 " of %" PRId64 "\r", bulk->seen, bulk->matches);
            bulk->progress_at = clock_monotonic() + PROGRESS_GAP_MS;
        }
    }
    json_decref(request);
    return good;
}

static void summarize(const struct bulk *bulk)
{
    bool dry = invocation_has(bulk->invocation, OPTION_DRY_RUN);
    int64_t passed = bulk->seen - bulk->done - bulk->refused;
    output_message("%s%s %" PRId64 " of the %" PRId64 " that match%s%s", dry ? "would " : "",
                   dry ? bulk->verb->name : bulk->verb->done, bulk->done, bulk->matches,
                   passed ? "; it does not apply to the others" : "",
                   passed && bulk->verb->applies == retryable
                       ? ", which have not failed or have been undone"
                       : "");
}

int control_bulk(const struct invocation *invocation, json_t *request)
{
    struct bulk bulk = {
        .invocation = invocation,
        .verb = find_verb(invocation->command->name),
        .request = request,
        .progress_at = isatty(STDERR_FILENO) && !isatty(STDOUT_FILENO) ? 0 : NEVER,
    };
    struct error error;
    client_init(&bulk.client, invocation);
    bool good = count_matches(&bulk, &error) && walk(&bulk, &error);
    client_clear(&bulk.client);
    json_decref(request);
    if (good) {
        summarize(&bulk);
        return bulk.refused ? error_exit_status(ERROR_CONFLICT) : 0;
    }
    if (bulk.done)
        output_message("stopped after %" PRId64 " of %" PRId64, bulk.done, bulk.matches);
    return output_failure(&error);
}
