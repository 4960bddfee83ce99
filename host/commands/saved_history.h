/* A saved history is all that a replay of one instance needs, as a JSON document. `export` writes
 * one, and `check` reads it. docs/protocol.md gives the format. */
#pragma once

#include "common/instance.h"
#include "host/base/call.h"

struct saved_history {
    char *type;
    int64_t at; /* when it was saved */
    struct instance instance;
};

void saved_history_export(struct call *call, const struct frame *request);

/* On success the caller owns all that is in `saved`. */
bool saved_history_read(const struct blob *text, struct saved_history *saved, struct error *error);
