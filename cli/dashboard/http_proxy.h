/* One HTTP request from a browser, on its way to status.sock. libevent would be loaded at every
 * step of every script, so this reads the little that the dashboard's page sends.
 *
 * What is forwarded is written afresh from the parts that were judged, and the connection is then
 * closed, so no second request can hide in the first. */
#pragma once

#include "common/error.h"

#include <jansson.h>

#define HTTP_PROXY_HEAD_BYTES (16 << 10)

struct http_proxy {
    int fd;
    const char *method, *target; /* `target` starts with a slash */
    size_t body_size;

    char bytes[HTTP_PROXY_HEAD_BYTES + 1];
    size_t size;
    const char *headers, *body; /* in `bytes`, where NULs have replaced the ends of lines */
};

/* Reads as far as the body. False, once anything that was malformed has been refused. Either way
 * the proxy takes `fd`. */
bool http_proxy_read(struct http_proxy *proxy, int fd);
void http_proxy_close(struct http_proxy *proxy);

/* NULL if it is absent. */
const char *http_proxy_header(const struct http_proxy *proxy, const char *name);

/* The ways to answer. http_proxy_answer() takes `json`. */
void http_proxy_answer(const struct http_proxy *proxy, int status, json_t *json);
void http_proxy_refuse(const struct http_proxy *proxy, int status, enum error_code code,
                       const char *message);
void http_proxy_forward(struct http_proxy *proxy, const char *socket_path);
