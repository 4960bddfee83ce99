/* An intake holds the room for the request that a connection is reading. Room is taken before the
 * bytes are read or parsed, and for the whole request at once, so that a request which has begun
 * can always be finished. */
#pragma once

#include "common/error.h"
#include "host/base/budget.h"
#include "host/net/channel.h"

/* What a request is taken to cost, beside its header and payload. */
#define INTAKE_REQUEST_BYTES ((size_t)16 << 10)

/* A header of up to this length is read from anyone, and without room being taken. */
#define INTAKE_SHORT_LINE ((size_t)16 << 10)

struct intake {
    struct channel *channel; /* nudged when there is room */
    struct budget_hold hold;
    size_t header_bytes; /* what the header takes once it is parsed */
    int64_t granted_at;  /* when its last wait ended, on the monotonic clock */
};

/* Takes room to read more of a header, or to parse one that is `whole`. */
enum channel_verdict intake_line(struct intake *intake, const char *line, size_t length, bool whole,
                                 struct error *error);

/* Takes room from `payer` for the whole request. If it is `favoured` and tiny, it never waits. */
bool intake_request(struct intake *intake, struct budget_share *payer, size_t payload_size,
                    bool favoured);
