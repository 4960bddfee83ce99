#include "activator/descendants.h"

#include "common/kin.h"

#include <stdlib.h>

void descendants_each(pid_t ancestor, void (*visit)(pid_t pid, void *context), void *context)
{
    struct kin_census census = {0};
    kin_take_census(&census);
    struct kin_entry *all = census.entries;
    /* Those that have been found gather at the front, and each is then searched for children. */
    for (size_t searched = 0, found = 0; searched <= found; searched++) {
        pid_t parent = searched == 0 ? ancestor : all[searched - 1].pid;
        for (size_t i = found; i < census.count; i++) {
            struct kin_entry candidate = all[i];
            if (candidate.parent != parent || candidate.pid == ancestor)
                continue;
            all[i] = all[found];
            all[found++] = candidate;
            visit(candidate.pid, context);
        }
    }
    free(all);
}
