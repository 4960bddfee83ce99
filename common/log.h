/* The log: one line per call on stderr, with control characters escaped. Safe across threads. */
#pragma once

/* `name` must outlive all logging: "activator", "host". */
void log_open(const char *name);

void log_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_info(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Printed only when ROUSE_DEBUG is set in the environment. */
void log_debug(const char *format, ...) __attribute__((format(printf, 1, 2)));
