#include "activator/descriptors.h"

#include "common/memory.h"
#include "common/syscalls.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int descriptors_add(struct descriptors *list, int fd)
{
    return *APPEND(list->items, list->count) = fd;
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

void descriptors_close_all_but(int *kept, size_t count)
{
    qsort(kept, count, sizeof(*kept), compare);
    int from = STDERR_FILENO + 1;
    for (size_t i = 0; i < count; i++) {
        if (kept[i] > from)
            sys_close_range((unsigned)from, (unsigned)kept[i] - 1);
        if (kept[i] >= from)
            from = kept[i] + 1;
    }
    sys_close_range((unsigned)from, ~0U);
}

void descriptors_pass_on(const int *descriptors, size_t count, bool on)
{
    for (size_t i = 0; i < count; i++)
        if (descriptors[i] >= 0)
            fcntl(descriptors[i], F_SETFD, on ? 0 : FD_CLOEXEC);
}
