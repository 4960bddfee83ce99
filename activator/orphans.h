/* Kills whatever reaped workers and templates have left running. Each of them may finish only once
 * none of its processes is left. */
#pragma once

#include "activator/activation.h"

struct orphans_search {
    const struct containment *containment;
    const struct activations *activations;
    const struct templates *templates;
    /* Whether the activator started `child` itself, so that it is no orphan. */
    bool (*is_known)(pid_t child, void *context);
    void *context;
};

/* Returns when to call again. */
int64_t orphans_clear(const struct orphans_search *search, int64_t now);
