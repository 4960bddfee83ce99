#include "host/http/chunks.h"

#include "common/limits.h"

#include <ctype.h>
#include <event2/buffer.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#define ENCODING "Transfer-Encoding:"

static void end_header(struct chunks *chunks)
{
    chunks->line[chunks->length] = '\0';
    if (chunks->length == 0) {
        chunks->place = chunks->chunked ? CHUNKS_IN_SIZE : CHUNKS_OVER;
    } else if (!chunks->encoded && strncasecmp(chunks->line, ENCODING, strlen(ENCODING)) == 0) {
        chunks->encoded = true;
        chunks->chunked = strcasecmp(chunks->line, ENCODING "chunked") == 0;
    }
    chunks->length = 0;
}

/* A line that begins with a blank continues the one before. That form is obsolete, and such a
 * request is left as it is. */
static void follow_head(struct chunks *chunks, char byte)
{
    bool blank = byte == ' ' || byte == '\t';
    if (byte == '\n')
        end_header(chunks);
    else if (blank && chunks->length == 0)
        chunks->place = CHUNKS_OVER;
    else if (byte == '\r' || (byte == ' ' && chunks->line[chunks->length - 1] == ':'))
        return;
    else if (chunks->length < sizeof(chunks->line) - 1)
        chunks->line[chunks->length++] = byte;
}

static void follow_size(struct chunks *chunks, char *byte)
{
    if (isxdigit((unsigned char)*byte) && chunks->size <= LIMIT_PAYLOAD_BYTES) {
        chunks->size = chunks->size * 16 + strtoul((char[]){*byte, '\0'}, NULL, 16);
        chunks->length++;
    } else if (chunks->length > 0) {
        if (*byte == ';' || *byte == '\t')
            *byte = ' ';
        chunks->length = 0;
        chunks->place = *byte == '\n' ? CHUNKS_IN_DATA : CHUNKS_PAST_SIZE;
        if (chunks->size == 0)
            chunks->place = CHUNKS_OVER;
    } else if (*byte != '\r' && *byte != '\n') {
        chunks->place = CHUNKS_OVER;
    }
}

/* Returns how many of the bytes it has dealt with. */
static size_t follow(struct chunks *chunks, char *bytes, size_t count)
{
    switch (chunks->place) {
    case CHUNKS_IN_HEAD:
        follow_head(chunks, *bytes);
        return 1;
    case CHUNKS_IN_SIZE:
        follow_size(chunks, bytes);
        return 1;
    case CHUNKS_PAST_SIZE:
        if (*bytes == '\n')
            chunks->place = CHUNKS_IN_DATA;
        return 1;
    case CHUNKS_IN_DATA:
        count = MIN(count, chunks->size);
        chunks->size -= count;
        if (chunks->size == 0)
            chunks->place = CHUNKS_IN_SIZE;
        return count;
    default:
        return count;
    }
}

void chunks_follow(struct chunks *chunks, struct evbuffer *input, size_t count)
{
    size_t end = evbuffer_get_length(input);
    for (size_t at = end - MIN(count, end); at < end && chunks->place != CHUNKS_OVER;) {
        struct evbuffer_ptr start;
        struct evbuffer_iovec part;
        evbuffer_ptr_set(input, &start, at, EVBUFFER_PTR_SET);
        evbuffer_peek(input, 1, &start, &part, 1);
        for (size_t done = 0; done < part.iov_len;)
            done += follow(chunks, (char *)part.iov_base + done, part.iov_len - done);
        at += part.iov_len;
    }
}
