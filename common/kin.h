/* Finds a process's children, zombies included. Most kernels list them for each thread. One that
 * was built without CONFIG_PROC_CHILDREN does not, and there every process is asked for its parent.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Every process with its parent, as one pass over /proc found them. A zeroed census has not been
 * taken. Free its `entries`. */
struct kin_census {
    struct kin_entry {
        pid_t pid, parent;
    } * entries;
    size_t count;
};

void kin_take_census(struct kin_census *census);

/* Whether the kernel lists each thread's children. */
bool kin_are_listed(void);

/* These return a new array of `*count` pids. The first takes `census` if it needs one, so that
 * several calls can share it. The second finds nothing unless kin_are_listed(). */
pid_t *kin_children(pid_t parent, struct kin_census *census, size_t *count);
pid_t *kin_children_of_thread(pid_t parent, pid_t thread, size_t *count);
