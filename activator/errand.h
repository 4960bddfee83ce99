/* An errand is work that may block, such as reading a site's files or asking the user database. A
 * short-lived child does it and leaves its answer in a file in memory, so the loop never waits. */
#pragma once

#include "activator/containment.h"

#include <stdio.h>
#include <sys/queue.h>

/* Runs in the child, on its copy of the activator's memory. */
typedef void errand_work(const void *context, FILE *answer);

/* A zeroed struct means that none is under way. */
struct errand {
    pid_t pid;
    int answer;
    bool over; /* the child has been reaped */
    int status;
    LIST_ENTRY(errand) in_all;
};

struct errands {
    struct containment *containment;
    LIST_HEAD(, errand) all;
};

/* `errand` must stay where it is until it is taken or dropped. */
bool errand_start(struct errands *errands, struct errand *errand, errand_work *work,
                  const void *context, struct error *error);

/* A `pid` that is no errand's is ignored. */
void errands_reaped(struct errands *errands, pid_t pid, int status);

/* Ends an errand that is over. Returns its answer as a new string, or NULL if the child died. */
char *errand_take(struct errand *errand, struct error *error);

/* Ends it in any state. Its child is killed, and nothing waits for that to die. */
void errand_drop(struct errand *errand);

/* Starts an errand, waits for it and takes it. This is only for the time before the loop begins. */
char *errand_run(errand_work *work, const void *context, struct error *error);
