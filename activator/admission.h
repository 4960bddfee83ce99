/* Applies the machine-wide caps: decides which waiting activation starts next, and when to ask the
 * host for room. It does no I/O and reads no clock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct admission_load {
    int workers; /* all that have processes, `starting` and `leaving` among them */
    int starting, leaving;
    int max_workers, max_starting;
};

/* A waiting activation that is free to start if the caps allow. */
struct admission_candidate {
    int siblings; /* workers at its address that are not leaving */
    void *context;
};

/* `candidates` are oldest first. The one with the fewest siblings goes first, so that a busy
 * service cannot starve a quiet one. NULL if none may start. */
const struct admission_candidate *admission_choose(const struct admission_load *load,
                                                   const struct admission_candidate *candidates,
                                                   size_t count);

/* Whether one more worker should be retired to make room. Only an address with no worker at all
 * can ask that: otherwise two busy services would evict each other for ever. */
bool admission_crowded(const struct admission_load *load,
                       const struct admission_candidate *candidates, size_t count);
