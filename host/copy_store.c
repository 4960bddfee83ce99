#include "host/copy_store.h"

#include "common/clock.h"
#include "common/location.h"
#include "common/text.h"
#include "host/store/copy.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REPORT_PERIOD_MS 2000

static void report(const struct copy_progress *progress)
{
    static int64_t last;
    int64_t now = clock_monotonic();
    bool done = progress->verifying && progress->rows == progress->total;
    last = last ? last : now;
    if (!done && now - last < REPORT_PERIOD_MS)
        return;
    last = now;
    (void)fprintf(stderr, "%s: %s %" PRId64 " of %" PRId64 " rows\n", progress->table,
                  progress->verifying ? "verified" : "copied", progress->rows, progress->total);
}

static bool check(const char *location, struct error *error)
{
    if (location_is_postgres(location))
        return location_check(location, error);
    return (*location && !strstr(location, "://")) ||
           error_set(error, ERROR_INVALID, "a store is a path, or a URI that begins postgresql://");
}

int copy_store_main(const char *from, const char *to)
{
    struct error error;
    if (check(from, &error) && check(to, &error) && copy_store(from, to, report, &error)) {
        (void)fputs("The copy is complete. Run no daemon on the old store from now on.\n", stderr);
        return EXIT_SUCCESS;
    }
    char *message = text_printable(error.message, strlen(error.message));
    (void)fprintf(stderr, "roused: %s\n", message);
    free(message);
    return error_exit_status(error.code);
}
