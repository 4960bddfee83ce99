/* `show`: where one instance stands, and for one that is stuck, what to run next. */
#include "cli/base/client.h"
#include "cli/base/output.h"
#include "cli/base/table.h"
#include "cli/commands/commands.h"
#include "cli/commands/tries.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXCERPT_BYTES 200
#define NAMES_SHOWN 100

static char *show_text(const json_t *instance, const char *key)
{
    return memory_string(output_field(instance, key));
}

static char *show_time(const json_t *instance, const char *key)
{
    const char *time = output_field(instance, key);
    char *relative = output_relative(time);
    char *text = *time ? memory_format("%s (%s)", time, relative) : memory_string("");
    free(relative);
    return text;
}

static char *show_count(const json_t *instance, const char *key)
{
    long long count = json_integer_value(json_object_get(instance, key));
    return count ? memory_format("%lld", count) : memory_string("");
}

static char *show_awaited(const json_t *instance, const char *key)
{
    return output_names(instance, key, "waiting_count", NAMES_SHOWN);
}

static char *show_keys(const json_t *instance, const char *key)
{
    return output_names(instance, key, "key_count", NAMES_SHOWN);
}

static char *show_children(const json_t *instance, const char *key)
{
    return output_names(instance, key, "child_count", NAMES_SHOWN);
}

static char *show_variables(const json_t *instance, const char *key)
{
    return output_names(instance, key, "variable_count", NAMES_SHOWN);
}

static char *show_payload(const json_t *instance, const char *key)
{
    return output_excerpt(instance, key, EXCERPT_BYTES);
}

static char *show_address(const json_t *instance, const char *key)
{
    return output_address(json_object_get(instance, key));
}

static char *show_owner(const json_t *instance, const char *key)
{
    const json_t *owner = json_object_get(instance, key);
    if (!json_is_object(owner))
        return memory_string("");
    return memory_format("%s on %s, until %s", output_field(owner, "id"),
                         output_field(owner, "machine"), output_field(owner, "expires"));
}

static char *show_schedule(const json_t *instance, const char *key)
{
    const json_t *schedule = json_object_get(instance, key);
    if (!json_is_object(schedule))
        return memory_string("");
    return memory_format("%s, for %s", output_field(schedule, "name"),
                         output_field(schedule, "at"));
}

static char *show_labels(const json_t *instance, const char *key)
{
    const char *name;
    json_t *value;
    json_t *labels = json_object_get(instance, key);
    json_t *pairs = json_array();
    json_object_foreach (labels, name, value)
        json_array_append_new(pairs, json_sprintf("%s=%s", name, output_field(labels, name)));
    char *text = output_joined(pairs);
    json_decref(pairs);
    return text;
}

static char *show_starter(const json_t *instance, const char *key)
{
    const json_t *starter = json_object_get(instance, key);
    const char *kind = output_field(starter, "kind"), *name = output_field(starter, "name");
    return strcmp(kind, name) == 0 ? memory_string(kind) : memory_format("%s %s", kind, name);
}

static char *show_held(const json_t *instance, const char *key)
{
    static const struct {
        const char *held, *meaning;
    } meanings[] = {
        {"draining", "this machine begins no runs"},
        {"paused", "its type begins no runs until `rouse pause TYPE --off`"},
        {"stopping", "the daemon begins no runs"},
        {"starting", "a worker is starting"},
        {"no_worker", "it waits for its application to connect a worker"},
        {"workers_full", "it queues for room under max_workers and concurrency"},
        {"memory_budget", "its service waits for room under memory_budget"},
        {"backoff", "it has crashed, and is tried again at its next timer"},
        {"pinned", "only the machine that it is pinned to can run it"},
        {"lock_kept", "its lock has expired, but is left to its owner, by sole_machine or a pin"},
    };
    const char *held = output_field(instance, key);
    if (!*held && json_is_true(json_object_get(instance, "paused")))
        held = "paused";
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (strcmp(meanings[i].held, held) == 0)
            return memory_format("%s: %s", held, meanings[i].meaning);
    return memory_string(*held ? held : output_field(instance, "held_by_cap"));
}

/* The list of tries is cut short when there are very many. */
static char *show_many_tries(const json_t *instance, const char *key)
{
    long long count = json_integer_value(json_object_get(instance, key));
    long long listed = (long long)json_array_size(json_object_get(instance, "running"));
    return count > listed ? memory_format("%lld under way; the first %lld follow", count, listed)
                          : memory_string("");
}

static char *describe_warning(const json_t *warning)
{
    return memory_format("%s at %s: %s", output_field(warning, "kind"), output_field(warning, "at"),
                         output_field(warning, "message"));
}

static char *describe_stream(const json_t *stream)
{
    return memory_format("%s, up to item %lld at %s", output_field(stream, "name"),
                         json_integer_value(json_object_get(stream, "last")),
                         output_field(stream, "at"));
}

static char *describe_lock(const json_t *lock)
{
    return memory_format("%s %s since %s",
                         json_is_true(json_object_get(lock, "waiting")) ? "waits for" : "holds",
                         output_field(lock, "key"), output_field(lock, "since"));
}

static char *describe_rest(const json_t *instance, const char *key, const char *count_key)
{
    long long rest = json_integer_value(json_object_get(instance, count_key)) -
                     (long long)json_array_size(json_object_get(instance, key));
    return rest > 0 ? memory_format("and %lld more", rest) : memory_string("");
}

static char *show_other_streams(const json_t *instance, const char *key)
{
    return describe_rest(instance, "streams", key);
}

static char *show_other_locks(const json_t *instance, const char *key)
{
    return describe_rest(instance, "locks", key);
}

/* An instance that has never continued is in round 1, which goes without saying. */
static char *show_round(const json_t *instance, const char *key)
{
    return json_integer_value(json_object_get(instance, key)) > 1 ? show_count(instance, key)
                                                                  : memory_string("");
}

static char *describe_doubt(const json_t *step)
{
    char *name = tries_name(step);
    const char *arguments = output_field(step, "arguments");
    char *text = memory_format("step %lld, %s, key %s%s%s",
                               json_integer_value(json_object_get(step, "number")), name,
                               output_field(step, "key"), *arguments ? ": " : "", arguments);
    free(name);
    return text;
}

static char *show_more_doubts(const json_t *instance, const char *key)
{
    json_int_t more = json_integer_value(json_object_get(instance, key)) -
                      (json_int_t)json_array_size(json_object_get(instance, "in_doubt"));
    return more > 0 ? memory_format("and %lld more, which `history` lists", more)
                    : memory_string("");
}

/* A row has either `format`, or `each` to make a line of each item of a list. */
static const struct {
    const char *title, *key;
    char *(*format)(const json_t *instance, const char *key);
    char *(*each)(const json_t *item);
} rows[] = {
    {"id", "id", show_text},
    {"type", "type", show_text},
    {"status", "status", show_text},
    {"reason", "reason", show_text},
    {"in doubt", "in_doubt", .each = describe_doubt},
    {"", "in_doubt_count", show_more_doubts},
    {"problem", "problem", show_text},
    {"tries", "running_count", show_many_tries},
    {"running", "running", .each = tries_describe},
    {"warning", "warnings", .each = describe_warning},
    {"pending", "pending", show_text},
    {"held by", "held", show_held},
    {"waiting for", "waiting_for", show_awaited},
    {"next timer", "next_timer", show_time},
    {"created", "created", show_time},
    {"started by", "started_by", show_starter},
    {"deadline", "deadline", show_time},
    {"finished", "finished", show_time},
    {"parent", "parent", show_text},
    {"children", "children", show_children},
    {"rerun of", "rerun_of", show_text},
    {"trace", "traceparent", show_text},
    {"round", "round", show_round},
    {"schedule", "schedule", show_schedule},
    {"priority", "priority", show_count},
    {"labels", "labels", show_labels},
    {"keys", "keys", show_keys},
    {"variables", "variables", show_variables},
    {"lock", "locks", .each = describe_lock},
    {"", "lock_count", show_other_locks},
    {"stream", "streams", .each = describe_stream},
    {"", "stream_count", show_other_streams},
    {"address", "address", show_address},
    {"pinned to", "pinned_to", show_text},
    {"owner", "owner", show_owner},
    {"incarnation", "incarnation", show_text},
    {"fence", "fence", show_count},
    {"attempts", "attempts", show_count},
    {"input", "input", show_payload},
    {"result", "result", show_payload},
    {"unread", "unread", show_count},
};

/* By suspension. A cancel does not move one that is in doubt, and retries an undo that failed.
 * `--force` is left out, because a suggested command must be safe to paste. */
static const struct {
    const char *suspension, *verb, *option, *when;
} remedies[] = {
    {"operator", "resume", "", "to go on"},
    {"in_doubt", "resolve", " --done", "if the step took effect; --data gives its output"},
    {"in_doubt", "resolve", " --again", "if it did not"},
    {"changed_code", "resume", "", "once the old code is back"},
    {"changed_code", "resume", " --accept-changes", "to go on with the new code"},
    {"needs_force", "resume", "", "once the old code is back, or the change is behind `patched`"},
    {"needs_force", "terminate", "", "to give up, without undoing anything"},
    {"crashes", "resume", "", "once the cause of the crashes is fixed"},
    {"crashes", "terminate", "", "to give up, without undoing anything"},
    {"error", "resume", "", "to try again, once the cause is fixed"},
    {"error", "cancel", "", "to undo its work and end it"},
    {"undo_failed", "resume", "", "to try the undo again"},
    {"undo_failed", "terminate", "", "to end it without the remaining undos"},
};

/* Takes `command`. */
static void add_advice(struct table *table, char *command, const char *when)
{
    table_add(table, "");
    table_take(table, command);
    table_take(table, memory_format("# %s", when));
}

/* Whether it failed before its first operation, as it does on an input that it cannot read. */
static bool failed_at_once(const struct invocation *invocation, const json_t *instance)
{
    if (!json_is_true(json_object_get(instance, "retryable")))
        return false;
    json_t *request = invocation_request(invocation, "history", "instance");
    json_object_set_new(request, "limit", json_integer(1));
    struct error error;
    json_t *page = client_query_once(invocation, request, &error);
    bool empty = page && json_array_size(json_object_get(page, "operations")) == 0;
    json_decref(page);
    return empty;
}

/* The command lacks the input, so that it starts nothing if it is pasted as it is. */
static void advise_new_input(struct table *table, const json_t *instance, const char *rouse)
{
    if (json_integer_value(json_object_get(instance, "input_size")) == 0)
        return;
    char *type = text_shell_word(output_field(instance, "type"));
    add_advice(table, memory_format("%s start %s --input", rouse, type),
               "with another input, if this one is at fault");
    free(type);
}

static void advise(struct table *table, const json_t *instance, const char *rouse, bool at_once)
{
    const char *id = output_field(instance, "id");
    const char *status = output_field(instance, "status");
    const char *suspension = json_is_true(json_object_get(instance, "needs_force"))
                                 ? "needs_force"
                                 : output_field(instance, "suspension");
    bool dashed = *id == '-';
    char *word = text_shell_word(id);
    /* Another step may be the oldest in doubt by the time that the command is given. */
    const json_t *step = json_array_get(json_object_get(instance, "in_doubt"), 0);
    char *which =
        step ? memory_format(" --step %lld", json_integer_value(json_object_get(step, "number")))
             : memory_string("");
    for (size_t i = 0; i < COUNT_OF(remedies); i++) {
        const char *verb = remedies[i].verb, *option = remedies[i].option;
        if (strcmp(remedies[i].suspension, suspension) == 0)
            add_advice(table,
                       dashed ? memory_format("%s %s%s%s -- %s", rouse, verb, option, which, word)
                              : memory_format("%s %s %s%s%s", rouse, verb, word, option, which),
                       remedies[i].when);
    }
    free(which);
    const char *dashes = dashed ? "-- " : "";
    const char *awaited =
        json_string_value(json_array_get(json_object_get(instance, "waiting_for"), 0));
    if (awaited && strcmp(status, "idle") == 0) {
        char *name = text_shell_word(awaited);
        add_advice(
            table,
            memory_format("%s send %s%s %s", rouse, *awaited == '-' ? "-- " : dashes, word, name),
            "the message that it waits for; --data gives its text");
        free(name);
    }
    if (json_integer_value(json_object_get(instance, "unread")) >
        (json_int_t)json_array_size(json_object_get(instance, "inbox")))
        add_advice(table, memory_format("%s messages %s%s", rouse, dashes, word),
                   "to list all of its unread messages");
    if (at_once)
        advise_new_input(table, instance, rouse);
    else if (strcmp(status, "failed") == 0)
        add_advice(table, memory_format("%s history %s%s", rouse, dashes, word),
                   "to see what ran, and what was undone");
    bool retryable = json_is_true(json_object_get(instance, "retryable"));
    if (json_is_true(json_object_get(instance, "movable")))
        add_advice(table, memory_format("%s move %s%s", rouse, dashes, word),
                   retryable ? "first, if a retry is to use the service as it is now configured"
                             : "to go on with the program that is now configured");
    else if (*output_field(instance, "problem"))
        add_advice(table, memory_format("%s status", rouse), "to see why no worker starts");
    if (retryable)
        add_advice(table, memory_format("%s retry %s%s", rouse, dashes, word),
                   at_once ? "to run it again on the same input, once the cause is fixed"
                           : "to go on from the failed step, once the cause is fixed");
    if (strcmp(output_field(instance, "held"), "backoff") == 0)
        add_advice(table, memory_format("%s history --events %s%s", rouse, dashes, word),
                   "to see why it crashes");
    if (strcmp(output_field(instance, "held"), "draining") == 0)
        add_advice(table, memory_format("%s drain --off", rouse), "to begin runs again");
    if (strcmp(output_field(instance, "held"), "lock_kept") == 0)
        add_advice(table, memory_format("%s recover --force", rouse),
                   "once you are sure that its owner's machine is down");
    free(word);
}

static void print_advice(const struct invocation *invocation, const json_t *instance)
{
    const char *socket = invocation_text(invocation, OPTION_SOCKET);
    const char *daemon = socket ?: invocation_text(invocation, OPTION_URL);
    char *word = daemon ? text_shell_word(daemon) : NULL;
    char *rouse =
        word ? memory_format("rouse --%s %s", socket ? "socket" : "url", word)
             : memory_string(invocation_has(invocation, OPTION_LOCAL) ? "rouse --local" : "rouse");
    struct table table = {.columns = 3};
    advise(&table, instance, rouse, failed_at_once(invocation, instance));
    if (table.cell_count > 0)
        puts("\nNext:");
    table_flush(&table);
    free(rouse);
    free(word);
}

/* Takes `text`, whose lines stay lines. */
static void add_row(struct table *table, const char *title, char *text)
{
    char *rest = *text ? text : NULL;
    for (const char *line; (line = strsep(&rest, "\n")); title = "") {
        table_add(table, title);
        table_add(table, line);
    }
    free(text);
}

static void print_instance(const json_t *instance)
{
    struct table table = {.columns = 2};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].format)
            add_row(&table, rows[i].title, rows[i].format(instance, rows[i].key));
        const json_t *items = rows[i].each ? json_object_get(instance, rows[i].key) : NULL;
        for (size_t j = 0; j < json_array_size(items); j++) {
            table_add(&table, rows[i].title);
            table_take(&table, rows[i].each(json_array_get(items, j)));
        }
    }
    size_t index;
    const json_t *message;
    json_array_foreach (json_object_get(instance, "inbox"), index, message)
        add_row(&table, "",
                memory_format("%s from %s at %s, %lld bytes (message %lld)",
                              output_field(message, "name"), output_field(message, "sender"),
                              output_field(message, "sent"),
                              json_integer_value(json_object_get(message, "size")),
                              json_integer_value(json_object_get(message, "number"))));
    add_row(&table, "", describe_rest(instance, "inbox", "unread"));
    table_flush(&table);
}

int show_command(const struct invocation *invocation)
{
    struct error error;
    json_t *instance =
        client_query_once(invocation, invocation_request(invocation, "show", "instance"), &error);
    if (!instance)
        return output_failure(&error);
    if (invocation_has(invocation, OPTION_JSON)) {
        output_json(instance);
    } else {
        print_instance(instance);
        print_advice(invocation, instance);
    }
    json_decref(instance);
    return 0;
}
