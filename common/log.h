/* The log: one line per call on stderr, with control characters escaped. Safe across threads. Where
 * stderr is the journal, a line has a priority in place of a time. */
#pragma once

#include <stdbool.h>
#include <syslog.h>

/* `name` must outlive all logging: "activator", "host". A forked process calls this first, and so
 * leaves the backlog to its parent. */
void log_open(const char *name);

/* From now on, here and in forked processes, lines that stderr will not take wait in a bounded
 * backlog, and those that do not fit are dropped and counted. exit() gives the backlog a moment. */
void log_never_block(void);

/* From now on, here and in forked processes, each line is a JSON object. */
void log_as_json(void);

/* Writes what it can of the backlog. True if some is left: call again when stderr is writable. */
bool log_flush(void);

void log_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_info(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whether log_debug() prints. */
bool log_debugging(void);

/* Printed only when ROUSE_DEBUG is set in the environment. */
void log_debug(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A line about one instance, at LOG_ERR, LOG_WARNING, LOG_INFO or LOG_DEBUG. */
void log_instance(int priority, const char *type, const char *instance, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
