/* Every HTTP response is sent from here, with the headers that stop a browser from running it as
 * code, showing it in a frame or caching it. */
#pragma once

#include "common/error.h"
#include "host/base/context.h"

#include <jansson.h>

#define RESPONSE_JSON "application/json"

enum {
    RESPONSE_UNAUTHORIZED = 401,
};

struct evbuffer;
struct evhttp_request;

void response_header(struct evhttp_request *request, const char *name, const char *value);

/* Each of these ends `request`. response_json() takes `json`. */
void response_bytes(struct host *host, struct evhttp_request *request, int status, const char *type,
                    const void *bytes, size_t size);
void response_json(struct host *host, struct evhttp_request *request, int status, json_t *json);
void response_error(struct host *host, struct evhttp_request *request, int status,
                    const struct error *error);

/* These are for a response whose body is sent in chunks. The second ends `request`. */
void response_begin(struct evhttp_request *request, int status, const char *type);
void response_end(struct host *host, struct evhttp_request *request);

int response_status_of(enum error_code code);

/* Writes a whole response that ends its connection, for a request that libevent does not know. With
 * `head`, the body is left out. */
void response_write(struct evbuffer *output, int status, const char *json, bool head);
