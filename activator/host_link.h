/* The activator's end of the link that host/host.h describes. It never blocks, so a frozen host
 * cannot hold up a deadline. */
#pragma once

#include "common/frame.h"

#include <event2/event.h>

struct hostlink {
    void (*on_message)(void *context, const json_t *message);
    void *context;
    int fd;
    struct event *readable, *writable; /* NULL while there is no link */
    struct evbuffer *output;
    struct frame_reader reader;
    bool broken; /* the host sent garbage */
};

/* Takes `fd`, which does not block. */
void hostlink_open(struct hostlink *link, struct event_base *base, int fd);
void hostlink_close(struct hostlink *link);

/* Passes on every message that has arrived. */
void hostlink_receive(struct hostlink *link);

/* Takes `fields`, which may be NULL. Queued until the flush, or dropped if there is no link. */
void hostlink_send(struct hostlink *link, const char *op, json_t *fields);
void hostlink_send_text(struct hostlink *link, const char *op, json_t *fields, const char *payload);
void hostlink_flush(struct hostlink *link);
