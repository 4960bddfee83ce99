/* Chooses the descriptors that an executed program gets. A -1 in a list is skipped. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct descriptors {
    int *items;
    size_t count;
};

/* Returns `fd`. */
int descriptors_add(struct descriptors *list, int fd);

/* Leaves stdin, stdout and stderr open too. It sorts `kept`. */
void descriptors_close_all_but(int *kept, size_t count);

/* Sets whether they stay open across an exec. */
void descriptors_pass_on(const int *descriptors, size_t count, bool on);
