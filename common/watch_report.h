/* What a service's watcher tells the host about its `paths`. The activator passes it on unread.
 *
 * A report is a row of strings, each ended by a NUL. The first says what keeps the watcher from
 * seeing all files, and is empty if nothing does. Then each file has two: its mark, and its path.
 * The mark differs for every file and every version of it. An empty path says only that the file is
 * still there, so that the store goes on remembering it. */
#pragma once

#define WATCH_REPORT_BYTES 65536
#define WATCH_REPORT_FILES 64 /* they share a transaction, which others wait for */
#define WATCH_MARK_SIZE 33    /* in hex, with its NUL */

/* A watcher that has nothing to say sends a report without files this often. */
#define WATCH_REPORT_PERIOD_MS 10000
