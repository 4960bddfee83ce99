/* An instance's `variable_tally` is at least the size of its variables, since it counts every value
 * as new. So the variables are measured only when the tally comes to the limit. */
#include "host/store/rules/variable_limit.h"

#include "common/limits.h"

/* Each variable counts this much more than its value, which bounds their number too. */
#define EACH_BYTES 1024

static void note(json_t **sizes, const struct variable *variable)
{
    if (!*sizes)
        *sizes = json_object();
    json_object_set_new(*sizes, variable->name,
                        json_integer((json_int_t)blob_size(variable->value)));
}

/* Returns an object from each name that is set to its last size, or NULL if none is set. */
static json_t *new_sizes(const struct changes *changes)
{
    json_t *sizes = NULL;
    for (size_t i = 0; i < changes->variable_count; i++)
        note(&sizes, &changes->variables[i]);
    for (size_t i = 0; i < changes->action_list_count; i++)
        for (size_t j = 0; j < changes->action_lists[i].action_count; j++)
            if (changes->action_lists[i].actions[j].kind == ACTION_SET)
                note(&sizes, &changes->action_lists[i].actions[j].variable);
    return sizes;
}

/* The new tally still counts the values that are replaced, since an action list may yet be refused.
 */
static bool measure(struct transaction *tx, struct state *state, json_t *sizes, int64_t added)
{
    struct value row = sql_integer(state->row);
    int64_t stored = sql_number(tx, SQL_VARIABLES_SIZE, VALUES(row, sql_integer(EACH_BYTES)), 0);
    int64_t growth = added;
    const char *name;
    const json_t *size;
    json_object_foreach (sizes, name, size)
        growth -= EACH_BYTES +
                  sql_number(tx, SQL_VARIABLE_SIZE, VALUES(row, sql_text(name)), -EACH_BYTES);
    if (growth > 0 && stored + growth > (int64_t)LIMIT_VARIABLES_BYTES)
        return false;
    state->variable_tally = stored + added;
    return true;
}

bool variable_limit_admit(struct transaction *tx, struct state *state,
                          const struct changes *changes)
{
    json_t *sizes = new_sizes(changes);
    if (!sizes)
        return true;
    int64_t added = 0;
    const char *name;
    const json_t *size;
    json_object_foreach (sizes, name, size)
        added += EACH_BYTES + json_integer_value(size);
    /* A rerun begins with variables that it has not counted. */
    bool counted = !state->rerun_of || state->variable_tally > 0;
    bool admitted = true;
    if (counted && state->variable_tally + added <= (int64_t)LIMIT_VARIABLES_BYTES)
        state->variable_tally += added;
    else
        admitted = measure(tx, state, sizes, added);
    json_decref(sizes);
    return admitted;
}
