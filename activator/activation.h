/* One worker, from the host's `activate` to the `exited` that answers it. */
#pragma once

#include "activator/containment.h"
#include "activator/installation.h"
#include "activator/spawn.h"
#include "activator/target.h"

#include <sys/queue.h>

/* What every activation needs of the daemon. */
struct activation_setup {
    const struct config *config;
    const struct installation *installation;
    struct containment *containment;
    struct hostlink *link;
};

enum activation_state {
    ACTIVATION_WAITING,  /* for back-off or the caps */
    ACTIVATION_STARTING, /* it has a process, which has not registered */
    ACTIVATION_READY,
    ACTIVATION_REAPED, /* the worker is gone; its descendants may not be */
    ACTIVATION_OVER,
};

struct activation {
    const struct activation_setup *setup;
    struct target *target;
    char *secret;
    enum activation_state state;
    struct spawned process;
    char *cell;
    uint64_t round;
    int64_t due; /* when to call activation_time_out() */
    int64_t reaped_at;
    bool retired, killed, blameless, lingering;
    bool failed_to_start;
    char *reason;
    TAILQ_ENTRY(activation) in_roster;
};

struct activation *activation_new(const struct activation_setup *setup, struct target *target,
                                  const char *secret);
void activation_free(struct activation *activation);

/* Each of these does nothing in a state where it makes no sense. */
void activation_start(struct activation *activation, int64_t now);
void activation_ready(struct activation *activation, int64_t now);
void activation_retire(struct activation *activation, int64_t now);
void activation_fault(struct activation *activation, const char *reason);
void activation_time_out(struct activation *activation);

/* Kills it, or withdraws it if it is still waiting. Without a `reason`, the reason is how the
 * process turns out to have ended. */
void activation_kill(struct activation *activation, const char *reason, bool blameless);

void activation_reaped(struct activation *activation, int status, int64_t now);

/* Nothing of it is left: tells the host. */
void activation_finish(struct activation *activation, int64_t now);

bool activation_has_process(const struct activation *activation);
