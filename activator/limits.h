/* A service's limits: those that a process carries, and those of its cell. One that this machine
 * cannot apply does not stop the service, but is noted. */
#pragma once

#include "activator/containment.h"
#include "config/config.h"

/* Gives the activator all the descriptors that it may have. Its children get what it had. */
void limits_open(void);

/* Readies what `config` needs. Returns a new array of {type, text}, with one for each limit that
 * cannot be applied in full. */
json_t *limits_prepare(struct containment *containment, const struct config *config);

/* Between fork and exec, while still privileged. Makes system calls only, and sets errno. */
bool limits_assume(const struct config_service *service);

/* `cell` may be NULL. It gets room for `extra_tasks` beyond tasks_max. */
bool limits_set_cell(const struct containment *containment, const char *cell,
                     const struct config_service *service, int extra_tasks, struct error *error);

/* Whether the kernel has killed a process of `cell`, which may be NULL, for lack of memory. */
bool limits_killed_in(const char *cell);
