#include "host/net/activator_link.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "host/net/channel.h"

#include <stdlib.h>
#include <unistd.h>

struct activator_link {
    struct channel *channel;
    void (*handle)(struct host *host, const struct frame *message);
};

static void on_frame(void *context, const struct frame *frame)
{
    struct host *host = context;
    host->link->handle(host, frame);
}

static void on_closed(void *context)
{
    struct host *host = context;
    if (!host->done) {
        /* Without the activator, nobody can kill a worker before its lease runs out. So the host
         * exits at once, which makes the workers end themselves. Nothing is lost, because all that
         * was acknowledged is on disk. */
        log_error("the activator has gone");
        _exit(EXIT_FAILURE);
    }
    free(host->link);
    host->link = NULL;
}

static const struct channel_handlers handlers = {.frame = on_frame, .closed = on_closed};

void activator_link_open(struct host *host, int fd, struct frame_reader *unread,
                         void (*handle)(struct host *host, const struct frame *message))
{
    host->link = memory_zeroed(sizeof(*host->link));
    host->link->handle = handle;
    host->link->channel = channel_new(host, fd, NEVER, &handlers, host);
    channel_resume(host->link->channel, unread);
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
