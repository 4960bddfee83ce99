#include "activator/takeover.h"

#include "activator/limits.h"
#include "activator/tcp_listener.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

static json_int_t number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static bool flag_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static int take_descriptor(const json_t *number)
{
    int fd = json_is_integer(number) ? (int)json_integer_value(number) : -1;
    descriptors_pass_on(&fd, 1, false);
    return fd;
}

static int descriptor_at(const json_t *object, const char *key)
{
    return take_descriptor(json_object_get(object, key));
}

/* Closes `fd`. */
static json_t *read_json(int fd, size_t offset)
{
    FILE *file = fdopen(fd, "r");
    if (!file)
        return NULL;
    json_t *json = fseek(file, (long)offset, SEEK_SET) == 0 ? json_loadf(file, 0, NULL) : NULL;
    (void)fclose(file);
    return json;
}

json_t *takeover_read(int fd, struct config **config, struct error *error)
{
    json_t *state = read_json(fd, 0);
    *config = NULL;
    if (number_at(state, "version") == TAKEOVER_VERSION) {
        json_t *json = read_json(descriptor_at(state, "verdict"), strlen(TAKEOVER_YES));
        *config = config_from_json(json, error);
        json_decref(json);
    } else {
        error_set(error, ERROR_INVALID, "--" TAKEOVER_OPTION " is only for `rouse restart` to use");
    }
    if (*config)
        return state;
    json_decref(state);
    return NULL;
}

static struct config *old_config(const json_t *state, size_t index)
{
    struct error error;
    return config_from_json(json_array_get(json_object_get(state, "configs"), index), &error);
}

static void take_containment(struct containment *containment, const json_t *state)
{
    *containment = (struct containment){.claim = descriptor_at(state, "cgroup"),
                                        .cells_made = (uint64_t)number_at(state, "cells_made"),
                                        .controllers.moved = flag_at(state, "moved")};
    char *link = memory_format("/proc/self/fd/%d", containment->claim);
    containment->cgroup = realpath(link, NULL);
    free(link);
    size_t i;
    const json_t *item;
    json_array_foreach (json_object_get(state, "controllers"), i, item)
        for (enum controller known = 0; known < CONTROLLER_COUNT; known++)
            if (strcmp(controllers_name(known), json_string_value(item)) == 0)
                containment->controllers.enabled[known] = true;
    json_array_foreach (json_object_get(state, "inherited"), i, item)
        *APPEND(containment->spared, containment->spared_count) = (pid_t)json_integer_value(item);
}

/* Another program may have taken the new address since the check. The daemon then goes on without
 * it, because to stop would end the running steps. */
static void take_tcp_socket(struct host_process *host, const json_t *state,
                            const struct config *config)
{
    struct config *old = old_config(state, 0);
    bool same = old && tcp_listener_same(old, config);
    config_free(old);
    host->tcp_socket = descriptor_at(state, "tcp_socket");
    if (same && host->tcp_socket >= 0)
        return;
    if (host->tcp_socket >= 0)
        close(host->tcp_socket);
    struct error error;
    if (tcp_listener_open(config, &host->tcp_socket, &error))
        return;
    host->restart_failure = memory_format("roused has restarted, but %s", error.message);
    log_error("%s", host->restart_failure);
}

void takeover_resources(struct activator *activator, const json_t *state,
                        const struct config *config)
{
    const json_t *folder = json_object_get(state, "folder"),
                 *carry = json_object_get(state, "carry"),
                 *files = json_object_get(state, "open_files");
    activator->folder =
        (struct run_folder){.path = config->run_dir,
                            .lock = descriptor_at(folder, "lock"),
                            .socket = descriptor_at(folder, "socket"),
                            .status_socket = descriptor_at(folder, "status_socket"),
                            .socket_given = flag_at(folder, "socket_given"),
                            .status_socket_given = flag_at(folder, "status_socket_given")};
    for (size_t i = 0; i < COUNT_OF(activator->host.carry); i++)
        activator->host.carry[i] = take_descriptor(json_array_get(carry, i));
    *limits_given_files() = (struct rlimit){(rlim_t)json_integer_value(json_array_get(files, 0)),
                                            (rlim_t)json_integer_value(json_array_get(files, 1))};
    take_containment(&activator->containment, state);
    take_tcp_socket(&activator->host, state, config);
}

static bool take_worker(struct activator *activator, const json_t *worker,
                        const struct config *config, struct error *error)
{
    struct address address;
    const char *cell = json_string_value(json_object_get(worker, "cell"));
    struct process process = {0};
    if (!spawn_adopt((pid_t)number_at(worker, "pid"), &process.child, error) ||
        !address_from_json(json_object_get(worker, "address"), &address, error))
        return false;
    struct activation *activation =
        worker_table_add(&activator->workers, json_string_value(json_object_get(worker, "worker")),
                         &address, config, error);
    address_clear(&address);
    if (!activation)
        return false;
    process.cell = cell ? memory_format("%s/%s", activator->containment.cgroup, cell) : NULL;
    process.output =
        output_take(activator->setup.base, activation->target, descriptor_at(worker, "output"));
    output_name(process.output, process.child.pid);
    activation->process = process;
    activation_enter(activation, ACTIVATION_READY);
    activation->keep = json_incref(json_object_get(worker, "keep"));
    activation->spared = flag_at(worker, "spared");
    return true;
}

void takeover_workers(struct activator *activator, const json_t *state)
{
    const json_t *workers = json_object_get(state, "workers"), *worker;
    for (size_t index = 0; index < json_array_size(json_object_get(state, "configs")); index++) {
        struct config *config = old_config(state, index);
        size_t i;
        json_array_foreach (workers, i, worker) {
            struct error error = {.message = "its config cannot be read"};
            if ((size_t)number_at(worker, "config") != index ||
                (config && take_worker(activator, worker, config, &error)))
                continue;
            /* A worker that nobody watches could outlive its lease. Every worker ends itself once
             * the daemon is gone, and the next daemon kills what is left. */
            log_error("cannot take over worker %lld: %s", number_at(worker, "pid"), error.message);
            _exit(EXIT_FAILURE);
        }
        config_free(config);
    }
    /* The new host may shorten the leases in the store, and be cut off before it can say so. */
    int64_t deadline = number_at(state, "deadline"),
            shortened = clock_after(clock_monotonic(), activator->setup.config->lease * 5 / 6);
    activator->workers.deadline = deadline == NEVER ? NEVER : MIN(deadline, shortened);
    worker_table_reconfigure(&activator->workers, clock_monotonic());
    /* The exec may have come between an exit and its signal. A reload must not be forgotten
     * either. */
    (void)raise(SIGCHLD);
    if (flag_at(state, "reloaded"))
        (void)raise(SIGHUP);
}
