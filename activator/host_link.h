/* The activator's end of the link that host/host.h describes. It never blocks, so a frozen host
 * cannot hold up a deadline. */
#pragma once

#include "common/frame.h"
#include "config/config.h"

#include <event2/event.h>

struct host_link {
    void (*on_message)(void *context, const json_t *message);
    void *context;
    int fd;
    struct event *readable, *writable; /* NULL while there is no link */
    struct evbuffer *output;
    struct frame_reader reader;
    bool broken; /* the host sent garbage, or does not read */
};

/* Takes `fd`, which does not block. */
void host_link_open(struct host_link *link, struct event_base *base, int fd);
void host_link_close(struct host_link *link);

/* Passes on every message that has arrived. */
void host_link_receive(struct host_link *link);

/* Takes `fields`, which may be NULL. Queued until the flush, or dropped if there is no link. */
void host_link_send(struct host_link *link, const char *op, json_t *fields);
void host_link_send_bytes(struct host_link *link, const char *op, json_t *fields,
                          const char *payload, size_t size);
void host_link_send_config(struct host_link *link, const char *op, json_t *fields,
                           const struct config *config);
void host_link_flush(struct host_link *link);
