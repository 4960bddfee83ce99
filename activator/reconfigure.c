#include "activator/reconfigure.h"

#include "activator/audit.h"
#include "activator/limits.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

void reconfigure_adopt(struct activator *activator, const struct config *config)
{
    config_free((struct config *)activator->setup.config);
    activator->setup.config = config_ref(config);
    audit_warn(config);
    json_decref(activator->notes);
    activator->notes = limits_prepare(&activator->containment, config);
    size_t i;
    const json_t *note;
    json_array_foreach (activator->notes, i, note)
        log_warning("%s: %s", json_string_value(json_object_get(note, "type")),
                    json_string_value(json_object_get(note, "text")));
}

void reconfigure_send_notes(struct activator *activator)
{
    size_t i;
    json_t *note;
    json_array_foreach (activator->notes, i, note)
        host_link_send(&activator->link, "note", json_copy(note));
}

static struct config *read_again(const struct activator *activator, FILE *mistakes)
{
    const struct config *old = activator->setup.config;
    struct error error;
    if (activator->host.stopping) {
        audit_say(mistakes, old, "roused is stopping");
        return NULL;
    }
    struct config *new = config_load(old->path, mistakes);
    if (!new || config_reloadable(old, new, &error))
        return new;
    audit_say(mistakes, old, error.message);
    config_free(new);
    return NULL;
}

static void swap(struct activator *activator, const struct config *config)
{
    reconfigure_adopt(activator, config);
    activator->restart.reloaded = true;
    host_link_send_config(&activator->link, "config", NULL, config);
    worker_table_reconfigure(&activator->workers, clock_monotonic());
    reconfigure_send_notes(activator);
    log_info("reloaded %s (%zu service%s)", config->path, config->service_count,
             config->service_count == 1 ? "" : "s");
}

static void log_refusal(const char *mistakes)
{
    for (const char *line = mistakes; *line; line += strspn(line, "\n")) {
        int length = (int)strcspn(line, "\n");
        log_error("%.*s", length, line);
        line += length;
    }
    log_error("not reloaded: the old config serves on");
}

char *reconfigure_reload(struct activator *activator)
{
    systemd_reloading(&activator->systemd);
    char *mistakes = NULL;
    size_t size;
    FILE *stream = open_memstream(&mistakes, &size);
    assert(stream);
    struct config *config = read_again(activator, stream);
    (void)fclose(stream);
    if (config) {
        swap(activator, config);
        config_free(config);
        free(mistakes);
        mistakes = NULL;
    } else {
        log_refusal(mistakes);
    }
    memory_give_back();
    systemd_reloaded(&activator->systemd);
    return mistakes;
}
