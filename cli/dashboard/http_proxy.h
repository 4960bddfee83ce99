/* One HTTP request from a browser, on its way to status.sock. libevent would be loaded at every
 * step of every script, so this reads the little that the dashboard's page sends.
 *
 * What is forwarded is written afresh from the parts that were judged, and the connection is then
 * closed, so no second request can hide in the first. */
#pragma once

#include "common/error.h"

#include <jansson.h>

#define RELAY_HEAD_BYTES (16 << 10)

struct relay {
    int fd;
    const char *method, *target; /* `target` starts with a slash */
    size_t body_size;

    char bytes[RELAY_HEAD_BYTES + 1];
    size_t size;
    const char *headers, *body; /* in `bytes`, where NULs have replaced the ends of lines */
};

/* Reads as far as the body. False, once anything that was malformed has been refused. Either way
 * the relay takes `fd`. */
bool relay_read(struct relay *relay, int fd);
void relay_close(struct relay *relay);

/* NULL if it is absent. */
const char *relay_header(const struct relay *relay, const char *name);

/* The ways to answer. relay_answer() takes `json`. */
void relay_answer(const struct relay *relay, int status, json_t *json);
void relay_refuse(const struct relay *relay, int status, enum error_code code, const char *message);
void relay_forward(struct relay *relay, const char *socket_path);
