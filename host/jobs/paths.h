/* Starts an instance for each file that a service's watcher reports, and keeps track of whether the
 * watcher can do its work. */
#pragma once

#include "common/blob.h"
#include "host/base/context.h"

/* Takes in a report of common/watch_report.h, and answers the watcher with that number. */
void paths_take_report(struct host *host, const char *type, int64_t watcher,
                       const struct blob *report);

/* `trouble` is empty if there is none. */
void paths_set_trouble(struct host *host, const char *type, const char *trouble);

/* Says why files of the type may go unnoticed, or returns NULL. */
const char *paths_trouble(const struct host *host, const char *type);
