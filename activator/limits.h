/* Applies a service's limits, both those set on a process and those set on its cell. A limit that
 * this machine cannot apply does not stop the service, but is reported as a note. */
#pragma once

#include "activator/containment.h"
#include "config/config.h"

#include <sys/resource.h>

/* Raises the activator's limit on open files as far as it may. Its children get the original
 * limit. */
void limits_open(void);

/* The limit on open files that workers get by default, which a restart carries over. */
struct rlimit *limits_given_files(void);

/* Readies what `config` needs. Returns a new array of {type, text}, with one for each limit that
 * cannot be applied in full. */
json_t *limits_prepare(struct containment *containment, const struct config *config);

/* Sets the process's limits. Call it between fork and exec, before privileges are dropped. It makes
 * only system calls, and sets errno on failure. */
bool limits_assume(const struct config_service *service);

/* `cell` may be NULL. It gets room for `extra_tasks` beyond tasks_max. */
bool limits_set_cell(const struct containment *containment, const char *cell,
                     const struct config_service *service, int extra_tasks, struct error *error);

/* Whether the kernel has killed a process of `cell`, which may be NULL, for lack of memory. */
bool limits_killed_in(const char *cell);
