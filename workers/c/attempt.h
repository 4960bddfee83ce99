/* The latest try or cleanup of a step: what its code is told, and what a new host must be told of
 * it. It is part of the step's exchange. */
#pragma once

#include "workers/c/request.h"
#include "workers/c/run.h"

/* Under the link's lock, but for `told` and `deadline`. */
struct attempt {
    struct run *run;
    json_t *directive; /* that began it */
    bool owed;         /* it is a try, and its outcome is not known to be on disk */
    char *progress_line, *end_line;
    struct blob *output;

    atomic_int told; /* the status with which it should stop, or 0 */
    char *why;
    int64_t deadline; /* on the monotonic clock; set before its code runs */
    int fd;
    pthread_cond_t stirred;
};

void attempt_open(struct attempt *attempt, struct run *run);
void attempt_close(struct attempt *attempt);

/* ---- With the lock ---- */

/* Takes note of a frame that answers the step. Returns false for an `interrupt`, which needs no
 * more than that. */
bool attempt_hear(struct attempt *attempt, json_t *header);

/* After the run has been stopped or stranded. */
void attempt_reconsider(struct attempt *attempt);

/* Each sends a new host its part of a try that is owed. `step` is the original request. */
void attempt_rejoin(struct attempt *attempt, json_t *step);
void attempt_resend_end(struct attempt *attempt);

/* ---- Without the lock, from any thread while its code runs ---- */

/* ROUSE_OK, or the status with which it should stop. */
int attempt_check(const struct attempt *attempt);

/* Why it should, as a new string. */
char *attempt_explain(struct attempt *attempt);

/* Sleeps until it should stop, for at most `duration`, and then checks. */
int attempt_pause(struct attempt *attempt, int64_t duration);

/* A descriptor that is readable once it should stop, or -1. attempt_end() closes it. */
int attempt_fd(struct attempt *attempt);

/* Both send a request, and keep it for a new host. `output` is the payload of `end`. */
void attempt_report(struct attempt *attempt, struct request *progress);
void attempt_end(struct attempt *attempt, struct request *end, struct blob *output);
