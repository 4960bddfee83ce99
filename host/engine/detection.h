/* What the host knows of the runnable instances at one address, and the two events that follow from
 * it. Pure. The counts are hints: the store's answers overrule them.
 *
 * Each event pauses until it is acted on. Has-runnable is not raised again for the same instances
 * while try-load-runnable is under way for them; has-activatable is not raised again until
 * query-activatable has answered. */
#pragma once

#include <stdbool.h>

struct detection {
    int runnable; /* by the store's last word */
    int apart;    /* likewise, of those that need a worker to themselves */
    int expected; /* starts that are queued for the store, which a load can be queued behind */
    int loading;
    bool loading_apart;
    bool activatable_raised;
    bool queried; /* the counts come straight from query-activatable */
};

/* The workers of this machine at the address. */
struct detection_workers {
    int live; /* starting ones included */
    int starting;
    int outgoing; /* not live, and waiting to be replaced */
    int freeing;  /* slots that are being vacated */
    int least, most, concurrency;
};

/* A local commit or a timer made an instance runnable. */
void detection_hint(struct detection *detection, bool apart);

/* A poll or query-activatable has answered. */
void detection_queried(struct detection *detection, int runnable, int apart);

bool detection_has_runnable(const struct detection *detection, bool apart);

/* Begins try-load-runnable for a worker with `slots` free, and says how many to claim. */
int detection_try_load(struct detection *detection, int slots, bool apart);
void detection_loaded(struct detection *detection, bool apart, int asked, int loaded, bool more);

/* How many runnable instances no slot has been found for. */
int detection_unplaced(const struct detection *detection, const struct detection_workers *workers);

/* Decides on more workers, and returns how many to activate. Only the store's own word starts a
 * process: where a hint calls for one, `*raise` is set instead, to ask for query-activatable. */
int detection_activations(struct detection *detection, const struct detection_workers *workers,
                          bool *raise);
