/* How runs and instances end. Each changes `state`, and leaves writing it to the caller. */
#pragma once

#include "host/store/rules/state.h"

/* Unlocks the instance after its run has left in good order. */
void ending_unload(struct transaction *tx, struct state *state);

struct loss {
    const char *reason;
    bool blameless;   /* Rouse cut the run off */
    bool with_worker; /* the run went down with its worker, rather than by itself */
    bool shared;      /* others were executing in that worker */
    int64_t max_attempts;
};

/* Unlocks the instance after its run was lost. */
void ending_lose(struct transaction *tx, struct state *state, const struct loss *loss);

/* Gives the instance its final status, and tells the parent that called it. */
void ending_finish(struct transaction *tx, struct state *state, enum instance_status status,
                   const char *reason, struct blob *result);
