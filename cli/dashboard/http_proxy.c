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

void http_proxy_answer(const struct http_proxy *proxy, int status, json_t *json)
{
    char *body = json_dumps(json, JSON_COMPACT);
    char *text = memory_format("HTTP/1.0 %d \r\nContent-Type: application/json\r\n"
                               "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"
                               "Content-Length: %zu\r\n\r\n%s",
                               status, strlen(body), body);
    write_all(proxy->fd, text, strlen(text));
    free(text);
    free(body);
    json_decref(json);
}

void http_proxy_refuse(const struct http_proxy *proxy, int status, enum error_code code,
                       const char *message)
{
    struct error error;
    error_set(&error, code, "%s", message);
    http_proxy_answer(proxy, status, frame_from_error(&error));
}

const char *http_proxy_header(const struct http_proxy *proxy, const char *name)
{
    size_t length = strlen(name);
    for (const char *line = proxy->headers; line < proxy->body; line += strlen(line) + 1)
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

static bool parse(struct http_proxy *proxy, char *end_of_head)
{
    proxy->body = end_of_head + strlen(END_OF_HEAD);
    for (char *at = proxy->bytes; at < proxy->body; at++)
        if (*at == '\r' || *at == '\n')
            *at = '\0';
    proxy->headers = proxy->bytes + strlen(proxy->bytes);
    char *rest = proxy->bytes;
    proxy->method = strsep(&rest, " ");
    proxy->target = strsep(&rest, " ");
    const char *length = http_proxy_header(proxy, "Content-Length");
    proxy->body_size = length ? strtoull(length, NULL, 10) : 0;
    return rest && is_word(proxy->method) && is_word(proxy->target) && *proxy->target == '/' &&
           proxy->body_size <= LIMIT_PAYLOAD_BYTES &&
           !http_proxy_header(proxy, "Transfer-Encoding");
}

bool http_proxy_read(struct http_proxy *proxy, int fd)
{
    *proxy = (struct http_proxy){.fd = fd};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = PATIENCE_MS / 1000},
               sizeof(struct timeval));
    int64_t deadline = clock_monotonic() + PATIENCE_MS;
    char *end;
    while (!(end = strstr(proxy->bytes, END_OF_HEAD)) && proxy->size < HTTP_PROXY_HEAD_BYTES) {
        ssize_t size = readable_by(fd, deadline) ? read(fd, proxy->bytes + proxy->size,
                                                        HTTP_PROXY_HEAD_BYTES - proxy->size)
                                                 : 0;
        if (size <= 0)
            return false;
        proxy->size += (size_t)size;
    }
    if (end && parse(proxy, end))
        return true;
    http_proxy_refuse(proxy, 400, ERROR_INVALID,
                      "the request is malformed, is chunked, or has a body of over 16 MiB");
    return false;
}

/* Closing with bytes unread would reset the connection, and the answer could be lost. */
void http_proxy_close(struct http_proxy *proxy)
{
    shutdown(proxy->fd, SHUT_WR);
    int64_t deadline = clock_monotonic() + PATIENCE_MS;
    while (readable_by(proxy->fd, deadline) &&
           read(proxy->fd, proxy->bytes, HTTP_PROXY_HEAD_BYTES) > 0)
        continue;
    close(proxy->fd);
}

/* Returns how many bytes it passed on, at most `most`; 0 at the end or on failure. */
static size_t pass(int from, int to, size_t most)
{
    char bytes[HTTP_PROXY_HEAD_BYTES];
    ssize_t size = read(from, bytes, MIN(most, sizeof(bytes)));
    return size > 0 && write_all(to, bytes, (size_t)size) ? (size_t)size : 0;
}

static bool send_request(const struct http_proxy *proxy, int daemon)
{
    char *head = memory_format("%s %s HTTP/1.0\r\nContent-Length: %zu\r\n\r\n", proxy->method,
                               proxy->target, proxy->body_size);
    size_t sent = MIN(proxy->body_size, (size_t)(proxy->bytes + proxy->size - proxy->body));
    bool good = write_all(daemon, head, strlen(head)) && write_all(daemon, proxy->body, sent);
    free(head);
    while (good && sent < proxy->body_size) {
        size_t more = readable_by(proxy->fd, clock_monotonic() + PATIENCE_MS)
                          ? pass(proxy->fd, daemon, proxy->body_size - sent)
                          : 0;
        sent += more;
        good = more > 0;
    }
    return good;
}

void http_proxy_forward(struct http_proxy *proxy, const char *socket_path)
{
    int daemon = unix_socket_connect(socket_path);
    if (daemon < 0) {
        http_proxy_refuse(proxy, 503, ERROR_UNAVAILABLE, "roused is not running");
        return;
    }
    struct pollfd watched[] = {{daemon, POLLIN}, {proxy->fd, POLLRDHUP}};
    bool open = send_request(proxy, daemon);
    while (open && (poll(watched, COUNT_OF(watched), -1) > 0 || errno == EINTR)) {
        /* The daemon then gives up a wait, and answers anything else. */
        if (watched[1].revents) {
            shutdown(daemon, SHUT_WR);
            watched[1].fd = -1;
        }
        open = !watched[0].revents || pass(daemon, proxy->fd, SIZE_MAX) > 0;
    }
    close(daemon);
}
