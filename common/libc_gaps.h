/* Macros that glibc has and musl lacks. Without glibc, the build includes this in every file. */
#pragma once

#include <errno.h>

#define TEMP_FAILURE_RETRY(call)                                                                   \
    ({                                                                                             \
        long retried_result;                                                                       \
        do                                                                                         \
            retried_result = (long)(call);                                                         \
        while (retried_result == -1 && errno == EINTR);                                            \
        retried_result;                                                                            \
    })

/* Every mutex of musl spins for a moment before it sleeps. */
#define PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP PTHREAD_MUTEX_INITIALIZER

#define W_EXITCODE(status, signal) ((status) << 8 | (signal))
