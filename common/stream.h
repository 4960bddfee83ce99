/* The items of a stream, as an `emit` brings them and as a reply to `stream` carries them. */
#pragma once

#include "common/frame.h"

struct emit {
    char *name;
    struct blob *data;
    bool lines; /* each line of `data` is an item; otherwise all of it is one */

    /* These are set only inside a step. */
    char *step, *key; /* its path, and its key */
    int64_t attempt;
    char *dedupe; /* the same when the request is repeated, or NULL */
    /* The same try's next request to this stream, which is known not to be a repeat; or NULL. */
    struct emit *next;
};

void stream_emit_clear(struct emit *emit);

/* A place among the items of an emit or a reply. Zero it to begin before the first. */
struct stream_cursor {
    const char *data; /* the item's bytes, which are borrowed */
    size_t size;
    size_t count, offset; /* the items and the bytes that have been passed */
};

/* Moves to the next item of an emit. Returns false if there is none. */
bool stream_next_emitted(const struct emit *emit, struct stream_cursor *cursor);

/* Moves to the next item of a reply, and returns its description, or NULL if there is none. */
json_t *stream_next_read(const struct frame *page, struct stream_cursor *cursor);

/* Returns a new object that has the description and the data of an item. */
json_t *stream_item_json(json_t *description, const struct stream_cursor *cursor);
