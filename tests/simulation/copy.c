#include "tests/simulation/copy.h"

#include "common/memory.h"
#include "host/flow/rerun.h"
#include "tests/simulation/chance.h"
#include "tests/simulation/rules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool plan(const struct world *original, const char *from, bool force, struct rewind *rewind)
{
    struct instance instance = stored_load(&original->stored);
    struct rerun_request request = {.from = from, .force = force, .round_start_known = true};
    struct error error;
    json_t *repeats;
    if (!rerun_plan(&instance, &request, rewind, &repeats, &error))
        return false;
    json_decref(repeats);
    return true;
}

/* The record of the receive that a reply answers, or 0. */
static long question_of(const struct blob *entry)
{
    const char *field = strstr(blob_data(entry), "\"question\":");
    return field ? strtol(strchr(field, ':') + 1, NULL, 10) : 0;
}

static void check_reply(const struct instance *original, const struct rewind *rewind, size_t index)
{
    const struct rewind_record *copied = &rewind->records[index];
    long now = question_of(copied->entry);
    long before = question_of(original->records[copied->source - 1].entry);
    rules_require((size_t)now <= rewind->record_count &&
                      (now ? rewind->records[now - 1].source : 0) == before,
                  0, "a copied reply answers the copy of its question");
}

static void copy_journal(const struct instance *original, const struct rewind *rewind,
                         struct world *copy)
{
    struct instance *instance = &copy->stored.instance;
    for (size_t i = 0; i < rewind->record_count; i++) {
        struct blob *data = original->records[rewind->records[i].source - 1].data;
        *APPEND(instance->records, instance->record_count) =
            (struct record){(int64_t)i + 1, blob_ref(rewind->records[i].entry), blob_ref(data)};
        const char *entry = blob_data(rewind->records[i].entry);
        if (copy->trace)
            printf("       record %zu %s\n", i + 1, entry);
        check_reply(original, rewind, i);
        /* A completed step's output is the number of its statement. */
        if (strstr(entry, "\"k\":\"step\"") && !strstr(entry, "\"s\":"))
            copy->facts[strtol(blob_data(data), NULL, 10)].copied = true;
    }
}

/* No variable is set when a program begins. */
static void copy_variables(const struct instance *original, const struct rewind *rewind,
                           struct world *copy)
{
    for (size_t i = 0; i < original->variable_count; i++) {
        struct variable variable = original->variables[i];
        int64_t source = -1;
        bool goes_back = false;
        for (size_t j = 0; j < rewind->value_count && !goes_back; j++) {
            goes_back = strcmp(rewind->values[j].name, variable.name) == 0;
            source = rewind->values[j].source;
        }
        if (goes_back && source > 0)
            variable.value = original->records[source - 1].data;
        if (!goes_back || source > 0)
            stored_set(&copy->stored, &variable);
    }
}

bool copy_prepare(struct world *original, struct world *copy)
{
    const struct instance *instance = &original->stored.instance;
    if (instance->record_count == 0)
        return false;
    char from[16];
    snprintf(from, sizeof(from), "%d",
             1 + chance_below(&original->chance, (int)instance->record_count));
    struct rewind rewind;
    bool forced = !plan(original, from, false, &rewind);
    if (forced && !plan(original, from, true, &rewind))
        return false;
    if (original->trace)
        printf("rerun --from %s%s\n", from, forced ? " --force" : "");

    *copy = (struct world){.program = original->program,
                           .forecast = original->forecast,
                           .edited = true,
                           .chance = original->chance,
                           .faults_everywhere = original->faults_everywhere,
                           .trace = original->trace,
                           .now = original->now,
                           .last_item_of_original = original->stored.last_item,
                           .tally = original->tally};
    stored_init(&copy->stored);
    copy->stored.last_item = original->stored.last_item; /* copied receives keep their numbers */
    copy_journal(instance, &rewind, copy);
    copy_variables(instance, &rewind, copy);
    for (int i = 0; i < copy->program->count && !forced; i++)
        copy->facts[i].worked = copy->program->statements[i].once && original->facts[i].worked;
    rewind_clear(&rewind);
    return true;
}
