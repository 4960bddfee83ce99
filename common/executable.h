/* Finds a user's program, and says in plain words why it cannot be executed. */
#pragma once

#include "common/error.h"

/* The file that `name` means, as a new string, or NULL. `search` is a PATH, and `folder` is where
 * relative paths start; either may be NULL. */
char *executable_find(const char *name, const char *search, const char *folder);

/* Refuses a script with CRLF line ends or a byte-order mark. Some of those would start, and then
 * fail in ways that hide the cause. */
bool executable_check(const char *path, struct error *error);

/* Why execve() of `path` gave the errno `cause`. */
void executable_explain(const char *path, int cause, struct error *error);
