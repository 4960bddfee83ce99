#include "host/net/intake.h"

#include "common/clock.h"
#include "common/limits.h"

#include <sys/param.h>

#define TINY_HEADER_BYTES ((size_t)32 << 10)
#define TINY_PAYLOAD_BYTES ((size_t)4 << 10)

/* Roughly what Jansson allocates for an object or an array, and for a name or any other value. */
#define OBJECT_BYTES 256
#define VALUE_BYTES 96

/* The longest header that is a list of one-letter names takes less than this. */
#define MOST_HEADER_BYTES ((size_t)28 << 20)

static size_t size_when_parsed(const char *line, size_t length)
{
    size_t bytes = 2 * length;
    bool quoted = false;
    for (size_t i = 0; i < length; i++) {
        if (line[i] == '"')
            quoted = !quoted;
        else if (quoted)
            i += line[i] == '\\';
        else if (line[i] == '{' || line[i] == '[')
            bytes += OBJECT_BYTES;
        else if (line[i] == ':' || line[i] == ',')
            bytes += VALUE_BYTES;
    }
    return bytes;
}

static void on_granted(void *context)
{
    struct intake *intake = context;
    intake->granted_at = clock_monotonic();
    channel_nudge(intake->channel);
}

enum channel_verdict intake_line(struct intake *intake, const char *line, size_t length, bool whole,
                                 struct error *error)
{
    size_t parsed = intake->header_bytes = whole ? size_when_parsed(line, length) : 0;
    if (parsed > MOST_HEADER_BYTES) {
        error_set(error, ERROR_LIMIT,
                  "the frame's header has so many values that it would take over the limit of "
                  "%zu MiB to hold",
                  MOST_HEADER_BYTES >> 20);
        return CHANNEL_REFUSE;
    }
    if (length <= INTAKE_SHORT_LINE && parsed <= TINY_HEADER_BYTES)
        return CHANNEL_GO;
    /* A large hold cannot wait for more, so it allows for any payload that may follow. */
    size_t bytes = INTAKE_REQUEST_BYTES + parsed;
    bytes = bytes <= BUDGET_SMALL_BYTES ? BUDGET_SMALL_BYTES : bytes + LIMIT_PAYLOAD_BYTES;
    return budget_ask(&intake->hold, bytes, on_granted, intake) ? CHANNEL_GO : CHANNEL_WAIT;
}

bool intake_request(struct intake *intake, struct budget_share *payer, size_t payload_size,
                    bool favoured)
{
    size_t bytes = INTAKE_REQUEST_BYTES + intake->header_bytes + payload_size;
    budget_assign(&intake->hold, payer);
    if (favoured && intake->header_bytes <= TINY_HEADER_BYTES && payload_size <= TINY_PAYLOAD_BYTES)
        budget_set(&intake->hold, bytes);
    return budget_ask(&intake->hold, bytes, on_granted, intake);
}
