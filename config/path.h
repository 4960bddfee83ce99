/* Paths in the config and in stored addresses, judged by their text alone. */
#pragma once

#include <stdbool.h>

/* A new string without "." parts and needless slashes, so that one place has one spelling. A path
 * with no parts left is "." or "/". */
char *path_tidy(const char *path);

/* The tidy form of `path`, which starts at `folder` unless it is absolute. */
char *path_from(const char *folder, const char *path);

/* Whether `path` is relative and has no ".." part. */
bool path_stays_under(const char *path);
