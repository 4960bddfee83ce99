/* Workflows with scopes and branches. */
#include "tests/workers/worker.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct fan {
    atomic_long sum, inside, most;
};

static int weigh(struct rouse *at, void *argument)
{
    const struct rouse_info *info = rouse_info(at);
    char *end;
    long item = strtol(info->item.data, &end, 10);
    if (*end)
        return rouse_fail(at, "\"%s\" is not a number", info->item.data);
    return rouse_outputf(at, "%ld", item * (long)info->index);
}

static int add(struct rouse *at, void *argument)
{
    struct fan *fan = argument;
    long inside = ++fan->inside;
    for (long most = fan->most; most < inside;)
        atomic_compare_exchange_weak(&fan->most, &most, inside);
    struct rouse_bytes output;
    int status = rouse_step(at, "weigh", weigh, NULL, &output, NULL);
    fan->sum += strtol(output.data, NULL, 10);
    fan->inside--;
    return status;
}

static int fan_out(struct rouse *at, size_t limit)
{
    struct fan fan = {0};
    ROUSE_TRY(rouse_each(at, "all", rouse_input(at), add, &fan,
                         &(struct rouse_parallel_options){.limit = limit}));
    return rouse_outputf(at, "%ld %ld", (long)fan.sum, (long)fan.most);
}

static int fans(struct rouse *at, void *argument)
{
    return fan_out(at, 16);
}

static int floods(struct rouse *at, void *argument)
{
    return fan_out(at, 0);
}

static int spin(struct rouse *at, void *argument)
{
    while (rouse_sleep(at, ROUSE_DAY) != ROUSE_OK)
        continue;
    return ROUSE_OK;
}

static int spins(struct rouse *at, void *argument)
{
    int status = rouse_scope(at, "spin", spin, NULL, &(struct rouse_scope_options){.timeout = 20});
    return rouse_outputf(at, "%d", status);
}

static int increment(struct rouse *at, void *argument)
{
    struct rouse_bytes value;
    int status = rouse_get(at, "n", &value);
    if (status != ROUSE_OK && status != ROUSE_NOT_FOUND)
        return status;
    char text[32];
    snprintf(text, sizeof(text), "%ld", strtol(value.data, NULL, 10) + 1);
    return rouse_set(at, "n", rouse_text(text));
}

static int guarded(struct rouse *at, void *options)
{
    return rouse_scope(at, "guard", increment, NULL, options);
}

static int tallies(struct rouse *at, void *argument)
{
    struct rouse_scope_options sync = {.sync = (const char *[]){"n", NULL}};
    struct rouse_scope_options atomic = {.atomic = true};
    struct rouse_branch branches[] = {
        {guarded, &sync}, {guarded, &atomic}, {guarded, &sync}, {guarded, &atomic}};
    struct rouse_bytes value;
    ROUSE_TRY(rouse_parallel(at, "all", branches, COUNT_OF(branches), NULL));
    ROUSE_TRY(rouse_get(at, "n", &value));
    return rouse_output(at, value.data, value.size);
}

const struct rouse_workflow branches_workflows[] = {
    {"fans", fans}, {"floods", floods}, {"spins", spins}, {"tallies", tallies}, {NULL, NULL},
};
