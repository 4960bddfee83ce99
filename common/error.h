/* The one way to report a failure: return false or NULL, and fill in a code and a message that is
 * fit to show to the user. */
#pragma once

#include <stdbool.h>

enum error_code {
    ERROR_NONE,
    ERROR_INVALID,     /* bad usage or input */
    ERROR_LIMIT,       /* past a documented limit */
    ERROR_PROTOCOL,    /* a malformed frame, or a version that is not spoken */
    ERROR_UNAVAILABLE, /* no daemon, or its store cannot commit */
    ERROR_NOT_FOUND,
    ERROR_CONFLICT,
    ERROR_LOCKED,         /* another owner holds the instance */
    ERROR_OWNERSHIP_LOST, /* the run or owner no longer holds the instance */
    ERROR_ACTIVATION,     /* a generic host named an activation type that does not exist */
    ERROR_DENIED,
    ERROR_FAILED, /* user code failed; an exit status goes with it */
    ERROR_UNSYNCHRONIZED,
    ERROR_TIMEOUT,
    ERROR_INTERRUPTED,
};

struct error {
    enum error_code code;
    char message[1024]; /* valid UTF-8, even when cut short or made from other bytes */
};

/* Always returns false, so that a failing function can end in `return error_set(...)`. */
bool error_set(struct error *error, enum error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The code's name on the wire, and back. An unknown name is ERROR_FAILED. */
const char *error_name(enum error_code code);
enum error_code error_from_name(const char *name);

int error_exit_status(enum error_code code);
