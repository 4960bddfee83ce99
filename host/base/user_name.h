/* The names of callers, for the log and for an instance's history. No right depends on them. */
#pragma once

#include <sys/types.h>

/* Returns a new string: the user's name, or the uid as text if there is none. While the user
 * database is slow, it is the name last seen, if any. */
char *user_name(uid_t uid);
