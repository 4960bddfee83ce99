/* Writes the state that takeover.h describes. */
#include "activator/limits.h"
#include "activator/takeover.h"
#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

json_t *takeover_ask(const struct activator *activator)
{
    return json_pack("{s:i,s:[o]}", "version", TAKEOVER_VERSION, "configs",
                     config_to_json(activator->setup.config));
}

static json_t *describe_worker(const struct activation *activation, size_t config,
                               struct descriptors *kept)
{
    const struct process *process = &activation->process;
    return json_pack("{s:s,s:i,s:o,s:O,s:b,s:i,s:i,s:s?}", "worker", activation->secret, "pid",
                     process->child.pid, "address", address_json(&activation->target->address),
                     "keep", activation->keep, "spared", activation->spared, "config", (int)config,
                     "output", descriptors_add(kept, output_hand_over(process->output)), "cell",
                     process->cell ? basename(process->cell) : NULL);
}

static json_t *describe_workers(const struct activator *activator, json_t *configs,
                                struct descriptors *kept)
{
    json_t *workers = json_array();
    struct listed {
        const struct config *config;
    } *listed = NULL;
    size_t count = 0;
    APPEND(listed, count)->config = activator->setup.config;
    const struct activation *activation;
    TAILQ_FOREACH (activation, &activator->workers.activations, in_table) {
        const struct config *config = activation->target->config;
        size_t index = 0;
        while (index < count && listed[index].config != config)
            index++;
        if (index == count) {
            APPEND(listed, count)->config = config;
            json_array_append_new(configs, config_to_json(config));
        }
        json_array_append_new(workers, describe_worker(activation, index, kept));
    }
    free(listed);
    return workers;
}

static json_t *describe_containment(const struct containment *containment, struct descriptors *kept)
{
    json_t *controllers = json_array(), *inherited = json_array();
    for (enum controller i = 0; i < CONTROLLER_COUNT; i++)
        if (containment->controllers.enabled[i])
            json_array_append_new(controllers, json_string(controllers_name(i)));
    for (size_t i = 0; i < containment->spared_count; i++)
        json_array_append_new(inherited, json_integer(containment->spared[i]));
    return json_pack("{s:i,s:I,s:b,s:o,s:o}", "cgroup",
                     descriptors_add(kept, containment->cgroup ? containment->claim : -1),
                     "cells_made", (json_int_t)containment->cells_made, "moved",
                     containment->controllers.moved, "controllers", controllers, "inherited",
                     inherited);
}

static json_t *describe_folder(const struct run_folder *folder, struct descriptors *kept)
{
    return json_pack("{s:i,s:i,s:i,s:b,s:b}", "lock", descriptors_add(kept, folder->lock), "socket",
                     descriptors_add(kept, folder->socket), "status_socket",
                     descriptors_add(kept, folder->status_socket), "socket_given",
                     folder->socket_given, "status_socket_given", folder->status_socket_given);
}

json_t *takeover_describe(struct activator *activator, struct descriptors *kept)
{
    json_t *state = takeover_ask(activator);
    const struct rlimit *files = limits_given_files();
    json_object_update_new(state, describe_containment(&activator->containment, kept));
    json_object_update_new(
        state,
        json_pack("{s:i,s:b,s:o,s:i,s:[i,i],s:[I,I],s:I,s:o}", "verdict",
                  descriptors_add(kept, activator->restart.verdict), "reloaded",
                  activator->restart.reloaded, "folder", describe_folder(&activator->folder, kept),
                  "tcp_socket", descriptors_add(kept, activator->host.tcp_socket), "carry",
                  descriptors_add(kept, activator->host.carry[0]),
                  descriptors_add(kept, activator->host.carry[1]), "open_files",
                  (json_int_t)files->rlim_cur, (json_int_t)files->rlim_max, "deadline",
                  (json_int_t)activator->workers.deadline, "workers",
                  describe_workers(activator, json_object_get(state, "configs"), kept)));
    return state;
}
