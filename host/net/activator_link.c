#include "host/net/activator_link.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "host/base/service.h"
#include "host/commands/reload.h"
#include "host/engine/pool.h"
#include "host/engine/run.h"
#include "host/engine/worker.h"
#include "host/engine/worker_fairness.h"
#include "host/jobs/folder_cleanup.h"
#include "host/net/channel.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct activator_link {
    struct channel *channel;
};

static const char *text_of(const struct frame *message, const char *key)
{
    const char *text = json_string_value(json_object_get(message->header, key));
    return text ? text : "";
}

static void on_started(struct host *host, const struct frame *message)
{
    struct worker *worker = worker_by_secret(host, text_of(message, "worker"));
    if (worker)
        worker_started(worker, (pid_t)json_integer_value(json_object_get(message->header, "pid")));
}

static void on_exited(struct host *host, const struct frame *message)
{
    struct worker *worker = worker_by_secret(host, text_of(message, "worker"));
    if (worker)
        worker_exited(worker, text_of(message, "reason"),
                      json_is_true(json_object_get(message->header, "blameless")));
}

static void on_service(struct host *host, const struct frame *message)
{
    service_set_state(host, text_of(message, "type"), text_of(message, "state"),
                      text_of(message, "reason"));
}

static void on_crowded(struct host *host, const struct frame *message)
{
    (void)message;
    worker_fairness_notice(host);
}

static void on_stop(struct host *host, const struct frame *message)
{
    (void)message;
    host->stopping = true;
    runs_review(host);
    pools_review(host);
}

static void on_config(struct host *host, const struct frame *message)
{
    reload_apply(host, message->payload);
}

static void on_reloaded(struct host *host, const struct frame *message)
{
    reload_answered(host, json_string_value(json_object_get(message->header, "mistakes")));
}

static void on_note(struct host *host, const struct frame *message)
{
    service_note(host, text_of(message, "type"), text_of(message, "text"));
}

static void on_folder_removed(struct host *host, const struct frame *message)
{
    folder_cleanup_removed(host, text_of(message, "name"));
}

static void on_ping(struct host *host, const struct frame *message)
{
    (void)message;
    activator_link_send(host, "pong", NULL);
}

static const struct {
    const char *op;
    void (*handle)(struct host *host, const struct frame *message);
} messages[] = {
    {"started", on_started},   {"exited", on_exited}, {"service", on_service},
    {"crowded", on_crowded},   {"stop", on_stop},     {"config", on_config},
    {"reloaded", on_reloaded}, {"note", on_note},     {"folder_removed", on_folder_removed},
    {"ping", on_ping},
};

static void on_frame(void *context, const struct frame *frame)
{
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        if (strcmp(messages[i].op, text_of(frame, "op")) == 0)
            messages[i].handle(context, frame);
}

static void on_closed(void *context)
{
    struct host *host = context;
    if (!host->done) {
        /* Nobody is left to end a worker in time. Workers end themselves when the host goes, and
         * all that was acknowledged is on disk, so there is nothing to wait for. */
        log_error("the activator has gone");
        _exit(EXIT_FAILURE);
    }
    free(host->link);
    host->link = NULL;
}

static const struct channel_handlers handlers = {.frame = on_frame, .closed = on_closed};

void activator_link_open(struct host *host, int fd)
{
    host->link = memory_zeroed(sizeof(*host->link));
    host->link->channel = channel_new(host, fd, NEVER, &handlers, host);
}

void activator_link_send(struct host *host, const char *op, json_t *fields)
{
    json_t *header = fields ? fields : json_object();
    json_object_set_new(header, "op", json_string(op));
    if (host->link)
        channel_send(host->link->channel, header, NULL);
    else
        json_decref(header);
}
