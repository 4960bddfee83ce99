#include "cli/dashboard/http_proxy.h"

#include "common/clock.h"
#include "common/frame.h"
#include "common/limits.h"
#include "common/memory.h"
#include "common/unix_socket.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#define PATIENCE_MS 10000
#define END_OF_HEAD "\r\n\r\n"

static bool readable_by(int fd, int64_t deadline)
{
    int64_t left = deadline - clock_monotonic();
    return left > 0 && poll(&(struct pollfd){fd, POLLIN}, 1, (int)left) > 0;
}

static bool write_all(int fd, const char *bytes, size_t size)
{
    for (ssize_t written; size > 0; bytes += written, size -= (size_t)written)
        if ((written = send(fd, bytes, size, MSG_NOSIGNAL)) < 0)
            return false;
    return true;
}

void relay_answer(const struct relay *relay, int status, json_t *json)
{
    char *body = json_dumps(json, JSON_COMPACT);
    char *text = memory_format("HTTP/1.0 %d \r\nContent-Type: application/json\r\n"
                               "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"
                               "Content-Length: %zu\r\n\r\n%s",
                               status, strlen(body), body);
    write_all(relay->fd, text, strlen(text));
    free(text);
    free(body);
    json_decref(json);
}

void relay_refuse(const struct relay *relay, int status, enum error_code code, const char *message)
{
    struct error error;
    error_set(&error, code, "%s", message);
    relay_answer(relay, status, frame_from_error(&error));
}

const char *relay_header(const struct relay *relay, const char *name)
{
    size_t length = strlen(name);
    for (const char *line = relay->headers; line < relay->body; line += strlen(line) + 1)
        if (strncasecmp(line, name, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    return NULL;
}

static bool is_word(const char *text)
{
    const char *end = text;
    while (*end > ' ' && *end <= '~')
        end++;
    return end > text && !*end;
}

static bool parse(struct relay *relay, char *end_of_head)
{
    relay->body = end_of_head + strlen(END_OF_HEAD);
    for (char *at = relay->bytes; at < relay->body; at++)
        if (*at == '\r' || *at == '\n')
            *at = '\0';
    relay->headers = relay->bytes + strlen(relay->bytes);
    char *rest = relay->bytes;
    relay->method = strsep(&rest, " ");
    relay->target = strsep(&rest, " ");
    const char *length = relay_header(relay, "Content-Length");
    relay->body_size = length ? strtoull(length, NULL, 10) : 0;
    return rest && is_word(relay->method) && is_word(relay->target) && *relay->target == '/' &&
           relay->body_size <= LIMIT_PAYLOAD_BYTES && !relay_header(relay, "Transfer-Encoding");
}

bool relay_read(struct relay *relay, int fd)
{
    *relay = (struct relay){.fd = fd};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = PATIENCE_MS / 1000},
               sizeof(struct timeval));
    int64_t deadline = clock_monotonic() + PATIENCE_MS;
    char *end;
    while (!(end = strstr(relay->bytes, END_OF_HEAD)) && relay->size < RELAY_HEAD_BYTES) {
        ssize_t size = readable_by(fd, deadline)
                           ? read(fd, relay->bytes + relay->size, RELAY_HEAD_BYTES - relay->size)
                           : 0;
        if (size <= 0)
            return false;
        relay->size += (size_t)size;
    }
    if (end && parse(relay, end))
        return true;
    relay_refuse(relay, 400, ERROR_INVALID,
                 "the request is malformed, is chunked, or has a body of over 16 MiB");
    return false;
}

/* Closing with bytes unread would reset the connection, and the answer could be lost. */
void relay_close(struct relay *relay)
{
    shutdown(relay->fd, SHUT_WR);
    int64_t deadline = clock_monotonic() + PATIENCE_MS;
    while (readable_by(relay->fd, deadline) && read(relay->fd, relay->bytes, RELAY_HEAD_BYTES) > 0)
        continue;
    close(relay->fd);
}

/* Returns how many bytes it passed on, at most `most`; 0 at the end or on failure. */
static size_t pass(int from, int to, size_t most)
{
    char bytes[RELAY_HEAD_BYTES];
    ssize_t size = read(from, bytes, MIN(most, sizeof(bytes)));
    return size > 0 && write_all(to, bytes, (size_t)size) ? (size_t)size : 0;
}

static bool send_request(const struct relay *relay, int daemon)
{
    char *head = memory_format("%s %s HTTP/1.0\r\nContent-Length: %zu\r\n\r\n", relay->method,
                               relay->target, relay->body_size);
    size_t sent = MIN(relay->body_size, (size_t)(relay->bytes + relay->size - relay->body));
    bool good = write_all(daemon, head, strlen(head)) && write_all(daemon, relay->body, sent);
    free(head);
    while (good && sent < relay->body_size) {
        size_t more = readable_by(relay->fd, clock_monotonic() + PATIENCE_MS)
                          ? pass(relay->fd, daemon, relay->body_size - sent)
                          : 0;
        sent += more;
        good = more > 0;
    }
    return good;
}

void relay_forward(struct relay *relay, const char *socket_path)
{
    int daemon = unix_socket_connect(socket_path);
    if (daemon < 0) {
        relay_refuse(relay, 503, ERROR_UNAVAILABLE, "roused is not running");
        return;
    }
    struct pollfd watched[] = {{daemon, POLLIN}, {relay->fd, POLLRDHUP}};
    bool open = send_request(relay, daemon);
    while (open && (poll(watched, COUNT_OF(watched), -1) > 0 || errno == EINTR)) {
        /* The daemon then gives up a wait, and answers anything else. */
        if (watched[1].revents) {
            shutdown(daemon, SHUT_WR);
            watched[1].fd = -1;
        }
        open = !watched[0].revents || pass(daemon, relay->fd, SIZE_MAX) > 0;
    }
    close(daemon);
}
