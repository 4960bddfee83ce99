/* Names for processes that are never used again, as pids are. Within one space, which is a boot and
 * a pid namespace, a pid and its start time name one process for ever. Stores hold these names, so
 * their form never changes. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* This boot's id, as a new string. It is NULL if /proc cannot be read. */
char *pid_name_boot(void);

/* This process's space, "BOOT/NAMESPACE ", as a new string. It is NULL if /proc cannot be read. */
char *pid_name_space(void);

/* "PID.TICKS", as a new string. */
char *pid_name_of(pid_t pid);

/* Reads one name in this space, moves `*text` past it, and says whether that process has ended. */
bool pid_name_is_gone(const char **text);
