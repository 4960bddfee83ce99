/* Bounds what each service adds to this process's log, so that a flood fills no disk and uses up
 * nobody else's share of the journal. For one thread. Times are monotonic. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A line counts once for each this many bytes that it has begun. */
#define LOG_QUOTA_LINE_BYTES 256

struct log_quota;

/* The quota of the service `type`, which may log `lines` in each `interval`, or any number if
 * `lines` is 0. It lasts until the next log_quota_review(). */
struct log_quota *log_quota_of(const char *type, int lines, int64_t interval, int64_t now);

/* Whether a line of `size` bytes may be logged. If not, it is counted as dropped. */
bool log_quota_take(struct log_quota *quota, size_t size);

/* Ends the intervals that are over, and logs each second how many lines were dropped. NEVER ends
 * them all. Returns when there will be more to tell, or NEVER. */
int64_t log_quota_review(int64_t now);
