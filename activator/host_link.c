#include "activator/host_link.h"

#include "common/log.h"
#include "common/memory.h"

#include <assert.h>
#include <errno.h>
#include <event2/buffer.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A host that leaves this much unread is replaced. It is room for a few of the largest configs. */
#define MOST_UNREAD_BYTES ((size_t)64 << 20)

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    host_link_receive(context);
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    host_link_flush(context);
}

void host_link_open(struct host_link *link, struct event_base *base, int fd)
{
    link->fd = fd;
    link->broken = false;
    link->readable = event_new(base, fd, EV_READ | EV_PERSIST, on_readable, link);
    link->writable = event_new(base, fd, EV_WRITE, on_writable, link);
    link->output = evbuffer_new();
    assert(link->readable && link->writable && link->output);
    event_add(link->readable, NULL);
}

void host_link_close(struct host_link *link)
{
    if (!link->readable)
        return;
    event_free(link->readable);
    event_free(link->writable);
    evbuffer_free(link->output);
    frame_reader_clear(&link->reader);
    close(link->fd);
    link->readable = link->writable = NULL;
}

static bool deliver(struct host_link *link)
{
    struct frame frame;
    struct error error;
    enum frame_progress progress = FRAME_INCOMPLETE;
    while (!link->broken &&
           (progress = frame_reader_next(&link->reader, &frame, &error)) == FRAME_READY) {
        link->on_message(link->context, frame.header);
        frame_clear(&frame);
    }
    if (progress == FRAME_BROKEN) {
        log_error("the host makes no sense: %s", error.message);
        link->broken = true;
    }
    return !link->broken;
}

/* Reads what is there now and little more, because a host that keeps writing would otherwise hold
 * the activator here, past any deadline. */
void host_link_receive(struct host_link *link)
{
    int waiting = 0;
    if (link->readable)
        ioctl(link->fd, FIONREAD, &waiting);
    while (link->readable && waiting >= 0) {
        ssize_t size = frame_reader_fill(&link->reader, link->fd);
        if (size < 0 && errno == EAGAIN)
            return;
        if (size <= 0 || !deliver(link))
            host_link_close(link);
        waiting -= (int)size;
    }
}

static bool has_room(struct host_link *link)
{
    if (!link->broken && evbuffer_get_length(link->output) > MOST_UNREAD_BYTES) {
        log_error("the host does not read what it is sent");
        link->broken = true;
    }
    return !link->broken;
}

void host_link_send_bytes(struct host_link *link, const char *op, json_t *fields,
                          const char *payload, size_t size)
{
    json_t *header = fields ? fields : json_object();
    if (link->readable && has_room(link)) {
        json_object_set_new(header, "op", json_string(op));
        size_t length;
        char *line = frame_line(header, size, &length);
        int added =
            evbuffer_add(link->output, line, length) | evbuffer_add(link->output, payload, size);
        assert(added == 0);
        free(line);
    }
    json_decref(header);
}

void host_link_send(struct host_link *link, const char *op, json_t *fields)
{
    host_link_send_bytes(link, op, fields, "", 0);
}

void host_link_send_config(struct host_link *link, const char *op, json_t *fields,
                           const struct config *config)
{
    json_t *json = config_to_json(config);
    char *text = json_dumps(json, JSON_COMPACT);
    assert(text);
    host_link_send_bytes(link, op, fields, text, strlen(text));
    free(text);
    json_decref(json);
    memory_give_back();
}

void host_link_flush(struct host_link *link)
{
    if (!link->readable || evbuffer_get_length(link->output) == 0)
        return;
    /* Any other error means that the host has gone, which the reading side will notice. */
    if ((evbuffer_write(link->output, link->fd) >= 0 || errno == EAGAIN) &&
        evbuffer_get_length(link->output) > 0)
        event_add(link->writable, NULL);
}
