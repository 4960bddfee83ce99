/* Five experiments on how parallel branches, scopes and interruption meet. The input names one, as
 * listed at the end of this file, and the result is a timed trace:
 *
 *     roused -c build/examples/experiments/c.conf &
 *     rouse start experiment --input 1-synchronized --wait
 *
 * Left blocks for 1 unit, leaves its scope, and throws once right's call has begun. Right blocks
 * for 3, and asks for its lock once left holds it. A unit is $UNIT_MS, or a second.
 *
 * The trace and the flags are plain memory, which a real workflow would not rely on: c.conf keeps
 * the instance loaded, so that one run sees the whole experiment. */
#include <rouse.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct experiment {
    const char *name;
    rouse_function *run;
    rouse_function *right; /* what the right branch, or the scope that times out, does */
    const char *left_variable, *right_variable;
    bool synchronized, atomic;
    enum {
        NO_OBJECT,
        ONE_OBJECT,
        COPIES
    } objects;
};

struct trial {
    const struct experiment *experiment;
    int64_t began, unit;
    FILE *trace;
    atomic_bool left_entered, right_began, left_threw;
    atomic_int object;
};

static int64_t milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * ROUSE_SECOND + now.tv_nsec / 1000000;
}

static void note(struct trial *trial, const char *who, const char *what)
{
    double units = (double)(milliseconds() - trial->began) / (double)trial->unit;
    fprintf(trial->trace, "%4.1f  %s: %s\n", units, who, what);
}

static void block(int64_t duration)
{
    nanosleep(&(struct timespec){duration / 1000, duration % 1000 * 1000000}, NULL);
}

static void await(struct rouse *at, const atomic_bool *flag)
{
    while (!*flag && !rouse_unloaded(at))
        block(1);
}

/* Rouse tracks variables. It knows nothing of what a pointer reaches. */
static int use_data(struct rouse *at, struct trial *trial, const char *variable)
{
    atomic_int copy = trial->object;
    if (trial->experiment->objects != NO_OBJECT)
        atomic_fetch_add(trial->experiment->objects == COPIES ? &copy : &trial->object, 1);
    return variable ? rouse_set(at, variable, rouse_text("written")) : ROUSE_OK;
}

static int in_scope(struct rouse *at, struct trial *trial, const char *variable,
                    rouse_function *body)
{
    if (!trial->experiment->synchronized)
        return body(at, trial);
    const char *variables[] = {variable, NULL};
    return rouse_scope(at, "guarded", body, trial,
                       &(struct rouse_scope_options){.sync = variables});
}

static int left_call(struct rouse *at, void *argument)
{
    struct trial *trial = argument;
    const struct experiment *experiment = trial->experiment;
    note(trial, "left", "call begins");
    block(trial->unit);
    /* Where the calls can overlap, make sure that they do, however slow the machine. */
    if (!experiment->synchronized ||
        strcmp(experiment->left_variable, experiment->right_variable) != 0)
        await(at, &trial->right_began);
    note(trial, "left", "call returns");
    return ROUSE_OK;
}

static int left_body(struct rouse *at, void *argument)
{
    struct trial *trial = argument;
    int status = use_data(at, trial, trial->experiment->left_variable);
    trial->left_entered = true;
    return status ? status : rouse_step(at, "call", left_call, trial, NULL, NULL);
}

static int left(struct rouse *at, void *argument)
{
    struct trial *trial = argument;
    int status = in_scope(at, trial, trial->experiment->left_variable, left_body);
    if (status == ROUSE_OK) {
        await(at, &trial->right_began);
        note(trial, "left", "throws");
        status = rouse_fail(at, "left threw");
    }
    trial->left_entered = trial->left_threw = true;
    return status;
}

static int right_call(struct rouse *at, void *argument)
{
    struct trial *trial = argument;
    note(trial, "right", "call begins");
    trial->right_began = true;
    block(trial->unit);
    await(at, &trial->left_threw);
    block(2 * trial->unit);
    note(trial, "right", "call returns");
    return ROUSE_OK;
}

static int blocks(struct rouse *at, void *argument)
{
    struct trial *trial = argument;
    ROUSE_TRY(use_data(at, trial, trial->experiment->right_variable));
    ROUSE_TRY(rouse_step(at, "call", right_call, trial, NULL, NULL));
    note(trial, "right", "next statement");
    return ROUSE_OK;
}

static int sleeps(struct rouse *at, void *argument)
{
    struct trial *trial = argument;
    note(trial, "right", "sleeps");
    trial->right_began = true;
    ROUSE_TRY(rouse_sleep(at, ROUSE_DAY));
    note(trial, "right", "next statement");
    return ROUSE_OK;
}

static int receives(struct rouse *at, void *argument)
{
    struct trial *trial = argument;
    note(trial, "right", "receives");
    trial->right_began = true;
    ROUSE_TRY(rouse_receive(at, "never-sent", ROUSE_FOREVER, NULL, NULL));
    note(trial, "right", "next statement");
    return ROUSE_OK;
}

static int right(struct rouse *at, void *argument)
{
    struct trial *trial = argument;
    await(at, &trial->left_entered);
    int status = in_scope(at, trial, trial->experiment->right_variable, trial->experiment->right);
    trial->right_began = true;
    return status;
}

static int both(struct rouse *at, void *argument)
{
    struct rouse_branch branches[] = {{left, argument}, {right, argument}};
    return rouse_parallel(at, "both", branches, 2, NULL);
}

static int timed(struct rouse *at, void *argument)
{
    struct trial *trial = argument;
    trial->left_threw = true; /* there is no left to wait for */
    return rouse_scope(
        at, "timed", trial->experiment->right, trial,
        &(struct rouse_scope_options){.timeout = trial->unit, .atomic = trial->experiment->atomic});
}

static const struct experiment experiments[] = {
    {"1-synchronized", both, blocks, "x", "x", .synchronized = true},
    {"1-unsynchronized", both, blocks, "x", "x"},
    {"2-synchronized", both, blocks, "x", "y", .synchronized = true},
    {"2-unsynchronized", both, blocks, "x", "y"},
    {"3-references", both, blocks, .objects = ONE_OBJECT},
    {"3-copies", both, blocks, .objects = COPIES},
    {"4-sleep", both, sleeps},
    {"4-receive", both, receives},
    {"5-sleep", timed, sleeps},
    {"5-receive", timed, receives},
    {"5-call", timed, blocks},
    {"5-atomic", timed, blocks, .right_variable = "x", .atomic = true},
};

static int conduct(struct rouse *at, struct trial *trial)
{
    int status = trial->experiment->run(at, trial);
    if (status == ROUSE_UNLOADED)
        return status;
    note(trial, "caught", rouse_error_name(at));
    note(trial, "because", rouse_error(at));
    if (trial->experiment->atomic)
        note(trial, "x", rouse_get(at, "x", NULL) == ROUSE_NOT_FOUND ? "rolled back" : "written");
    return ROUSE_OK;
}

static const struct experiment *find_experiment(const char *input)
{
    size_t length = strcspn(input, "\r\n");
    for (size_t i = 0; i < sizeof(experiments) / sizeof(experiments[0]); i++)
        if (strlen(experiments[i].name) == length && !strncmp(experiments[i].name, input, length))
            return &experiments[i];
    return NULL;
}

static int experiment(struct rouse *at, void *argument)
{
    const int64_t *unit = argument;
    struct trial trial = {find_experiment(rouse_input(at).data), milliseconds(), *unit};
    if (!trial.experiment)
        return rouse_fail(at, "the input must name an experiment, such as %s", experiments[0].name);

    char *text = NULL;
    size_t size = 0;
    trial.trace = open_memstream(&text, &size);
    if (!trial.trace)
        return rouse_fail(at, "no memory for the trace");
    int status = conduct(at, &trial);
    fclose(trial.trace);
    rouse_output(at, text, size);
    free(text);
    return status;
}

int main(void)
{
    int64_t unit = strtoll(rouse_text(getenv("UNIT_MS")).data, NULL, 10);
    if (unit <= 0)
        unit = ROUSE_SECOND;
    const struct rouse_workflow workflow = {"experiment", experiment};
    return rouse_serve(&workflow, 1, &(struct rouse_serve_options){.argument = &unit});
}
