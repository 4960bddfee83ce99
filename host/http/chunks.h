/* Lets a chunked request have chunk extensions, as in "2;name=value". HTTP says to ignore them, but
 * libevent 2.1 refuses a semicolon after a chunk's size. It does ignore all that follows a space,
 * so the semicolon is turned into one before libevent sees it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct evbuffer;

/* How far one request has been followed. It is zeroed at the start of each. */
struct chunks {
    enum {
        CHUNKS_IN_HEAD,
        CHUNKS_IN_SIZE,
        CHUNKS_PAST_SIZE,
        CHUNKS_IN_DATA,
        CHUNKS_OVER, /* it has no more chunks, or is malformed */
    } place;
    bool encoded, chunked; /* it has a Transfer-Encoding; the first of those is "chunked" */
    char line[48];         /* the start of a header's line, less the spaces after a colon */
    size_t length;         /* of that, or of a size */
    size_t size;           /* of the chunk, less what has come */
};

/* Follows the request through the last `count` bytes of `input`. */
void chunks_follow(struct chunks *chunks, struct evbuffer *input, size_t count);
