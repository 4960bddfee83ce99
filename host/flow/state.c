#include "host/flow/state.h"

#include <string.h>

#define BIT(state) (1U << (state))
#define OUTCOMES                                                                                   \
    (BIT(STATE_COMPLETED) | BIT(STATE_FAILED) | BIT(STATE_TIMED_OUT) | BIT(STATE_INTERRUPTED))

/* An operator's retry may move an entry back to one of these, unless it has completed or is in
 * doubt. */
#define UNDER_WAY (BIT(STATE_NEW) | BIT(STATE_RUNNING) | BIT(STATE_WAITING))

static const struct {
    const char *name;
    unsigned moves; /* the states that may follow it */
} states[STATE_COUNT] = {
    [STATE_NEW] = {"new", UNDER_WAY | OUTCOMES},
    [STATE_RUNNING] = {"running", UNDER_WAY | OUTCOMES | BIT(STATE_IN_DOUBT)},
    [STATE_WAITING] = {"waiting", UNDER_WAY | OUTCOMES},
    [STATE_IN_DOUBT] = {"in_doubt", BIT(STATE_NEW) | BIT(STATE_COMPLETED)},
    [STATE_COMPLETED] = {"completed", 0},
    [STATE_FAILED] = {"failed", UNDER_WAY},
    [STATE_TIMED_OUT] = {"timed_out", UNDER_WAY},
    [STATE_INTERRUPTED] = {"interrupted", UNDER_WAY},
};

const char *state_name(enum state state)
{
    return states[state].name;
}

bool state_from_name(const char *name, enum state *state)
{
    for (int i = 0; i < STATE_COUNT; i++) {
        if (strcmp(states[i].name, name) == 0) {
            *state = (enum state)i;
            return true;
        }
    }
    return false;
}

bool state_is_outcome(enum state state)
{
    return (OUTCOMES & BIT(state)) != 0;
}

bool state_may_move(enum state from, enum state to)
{
    return (states[from].moves & BIT(to)) != 0;
}
