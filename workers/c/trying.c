/* The public calls with which a step's code says how far it is, and learns that it should stop. */
#include "workers/c/place.h"

#include "common/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_PROGRESS_BYTES 1024

static int refuse(struct rouse *at, const char *message)
{
    place_set_error(at, ERROR_INVALID, ROUSE_INVALID, message);
    return ROUSE_INVALID;
}

int rouse_check(const struct rouse *at)
{
    const struct run *run = at->workflow->run;
    if (at->attempt)
        return attempt_check(at->attempt);
    return run->stopped || run->stranded ? ROUSE_UNLOADED : ROUSE_OK;
}

int rouse_pause(struct rouse *at, int64_t duration)
{
    if (!at->attempt)
        return refuse(at, "rouse_pause is for a step's code; outside a step, use rouse_sleep");
    return attempt_pause(at->attempt, duration);
}

int rouse_stop_fd(const struct rouse *at)
{
    if (at->attempt)
        return attempt_fd(at->attempt);
    errno = EINVAL;
    return -1;
}

int rouse_progress(struct rouse *at, const char *format, ...)
{
    if (!at->attempt)
        return refuse(at, "rouse_progress is for a step's code");
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);

    struct request request = request_new("progress");
    request_text(&request, "token", at->workflow->run->token);
    request_integer(&request, "handle", at->handle);
    /* The next try may resume from it, so it is refused and never cut. */
    if (strlen(text) > LONGEST_PROGRESS_BYTES)
        request_refuse(&request, "the progress is %zu bytes; the limit is %d", strlen(text),
                       LONGEST_PROGRESS_BYTES);
    else
        request_text(&request, "text", text);
    struct error error;
    int status = request_check(&request, &error) ? ROUSE_OK : refuse(at, error.message);
    if (status == ROUSE_OK)
        attempt_report(at->attempt, &request);
    request_clear(&request);
    free(text);
    return status;
}
