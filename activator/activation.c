#include "activator/activation.h"

#include "activator/environment.h"
#include "common/clock.h"
#include "common/duration.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a killed worker may take to die before its descendants are killed all the same. */
#define HEAD_START_MS 500

struct activation *activation_new(const struct activation_setup *setup, struct target *target,
                                  const char *secret)
{
    struct activation *activation = memory_zeroed(sizeof(*activation));
    activation->setup = setup;
    activation->target = target;
    activation->secret = memory_string(secret);
    activation->due = NEVER;
    return activation;
}

void activation_free(struct activation *activation)
{
    free(activation->secret);
    free(activation->cell);
    free(activation->reason);
    free(activation);
}

bool activation_has_process(const struct activation *activation)
{
    return activation->state == ACTIVATION_STARTING || activation->state == ACTIVATION_READY;
}

/* Takes `reason`. The first one given is the cause; the rest are its effects. */
static void explain(struct activation *activation, char *reason)
{
    if (activation->reason)
        free(reason);
    else
        activation->reason = reason;
}

static bool is_script(const struct activation *activation)
{
    return strcmp(activation->target->address.kind, "script") == 0;
}

static char *executable(const struct activation *activation)
{
    return is_script(activation) ? activation->setup->installation->script_worker
                                 : activation->target->application.program;
}

/* A new array of borrowed strings. */
static char **arguments_of(const struct activation *activation)
{
    const struct config_strings *args = &activation->target->service->args;
    char **arguments = (char **)memory_zeroed((args->count + 3) * sizeof(*arguments));
    size_t count = 0;
    arguments[count++] = executable(activation);
    if (is_script(activation))
        arguments[count++] = activation->target->application.program;
    for (size_t i = 0; i < args->count; i++)
        arguments[count++] = args->items[i];
    return arguments;
}

static bool spawn(struct activation *activation, struct error *error)
{
    const struct activation_setup *setup = activation->setup;
    struct spawn_plan plan = {.folder = activation->target->application.folder};
    if (!containment_make_cell(setup->containment, &activation->cell, &plan.cgroup, error))
        return false;
    char **arguments = arguments_of(activation);
    char **environment = environment_build(&(struct environment_setup){
        .config = setup->config,
        .service = activation->target->service,
        .bin_folder = setup->installation->bin_folder,
        .secret = activation->secret,
    });
    plan.arguments = arguments;
    plan.environment = environment;
    bool started = spawn_start(&plan, &activation->process, error);
    environment_free(environment);
    free((void *)arguments);
    if (plan.cgroup >= 0)
        close(plan.cgroup);
    if (!started)
        containment_remove_cell(activation->cell);
    return started;
}

void activation_start(struct activation *activation, int64_t now)
{
    if (activation->state != ACTIVATION_WAITING)
        return;
    struct target *target = activation->target;
    activation->round = target->round;
    struct error error;
    if (!application_check(&target->application, &error) || !spawn(activation, &error)) {
        activation->failed_to_start = true;
        explain(activation, memory_string(error.message));
        activation_finish(activation, now);
        return;
    }
    activation->state = ACTIVATION_STARTING;
    activation->due = clock_after(now, target->service->start_timeout);
    hostlink_send(
        activation->setup->link, "started",
        json_pack("{s:s,s:i}", "worker", activation->secret, "pid", activation->process.pid));
    /* The worker may register before the activator runs again. */
    hostlink_flush(activation->setup->link);
    log_debug("%s: started worker %d", target->address.type, activation->process.pid);
}

void activation_ready(struct activation *activation, int64_t now)
{
    if (activation->state != ACTIVATION_STARTING || activation->killed || activation->retired)
        return;
    activation->state = ACTIVATION_READY;
    activation->due = NEVER;
    spawn_settle(&activation->process);
    target_succeeded(activation->target, activation->setup->link, now);
}

void activation_retire(struct activation *activation, int64_t now)
{
    if (activation->state == ACTIVATION_WAITING)
        activation_kill(activation, "it was withdrawn before it started", true);
    if (!activation_has_process(activation) || activation->killed)
        return;
    activation->retired = true;
    activation->due =
        MIN(activation->due, clock_after(now, activation->target->service->stop_timeout));
}

void activation_fault(struct activation *activation, const char *reason)
{
    activation->failed_to_start = true;
    free(activation->reason);
    activation->reason = memory_string(reason);
}

void activation_time_out(struct activation *activation)
{
    const struct target *target = activation->target;
    char text[DURATION_TEXT_SIZE];
    if (activation->killed) {
        containment_kill_cell(activation->cell);
        activation->due = NEVER;
        return;
    }
    if (activation->retired) {
        log_warning("%s: killing worker %d, which was told to go and has not", target->address.type,
                    activation->process.pid);
        activation_kill(activation, "it did not exit within stop_timeout", true);
        return;
    }
    activation->failed_to_start = true;
    explain(activation,
            memory_format("%s did not register within start_timeout (%s)", executable(activation),
                          duration_format(target->service->start_timeout, text)));
    activation_kill(activation, NULL, false);
}

void activation_kill(struct activation *activation, const char *reason, bool blameless)
{
    bool waiting = activation->state == ACTIVATION_WAITING;
    if (activation->killed || !(waiting || activation_has_process(activation)))
        return;
    activation->killed = true;
    activation->blameless = blameless;
    explain(activation, memory_string(reason));
    if (waiting) {
        activation_finish(activation, 0);
        return;
    }
    /* The worker goes first: if the host saw a step die before it, it would blame the instance. */
    spawn_kill(&activation->process);
    activation->due = clock_monotonic() + HEAD_START_MS;
}

static char *describe_early_end(const struct activation *activation, const char *end, int status)
{
    struct error error;
    if (spawn_failure(&activation->process, executable(activation), &error))
        return memory_string(error.message);
    bool plain = !is_script(activation) && WIFEXITED(status) && WEXITSTATUS(status) == 0;
    return memory_format("%s %s before it registered%s", executable(activation), end,
                         plain ? "; a program that uses no Rouse library is of kind \"script\""
                               : "");
}

void activation_reaped(struct activation *activation, int status, int64_t now)
{
    char *end = spawn_describe_end(status);
    if (activation->state == ACTIVATION_STARTING && !activation->killed && !activation->retired) {
        activation->failed_to_start = true;
        explain(activation, describe_early_end(activation, end, status));
    }
    explain(activation, memory_format("it %s", end));
    log_debug("%s: worker %d %s", activation->target->address.type, activation->process.pid, end);
    free(end);
    spawn_release(&activation->process);
    containment_kill_cell(activation->cell);
    activation->state = ACTIVATION_REAPED;
    activation->reaped_at = now;
    activation->due = NEVER;
}

void activation_finish(struct activation *activation, int64_t now)
{
    struct hostlink *link = activation->setup->link;
    if (activation->failed_to_start)
        target_failed(activation->target, link, activation->round, activation->reason, now);
    const char *reason =
        activation->failed_to_start ? activation->target->reason : activation->reason;
    hostlink_send(link, "exited",
                  json_pack("{s:s,s:o,s:b}", "worker", activation->secret, "reason",
                            text_json(reason), "blameless", activation->blameless));
    activation->state = ACTIVATION_OVER;
}
