#include "host/flow/state.h"

#include <string.h>

#define OUTCOMES                                                                                   \
    (MOVE_TO(STATE_COMPLETED) | MOVE_TO(STATE_FAILED) | MOVE_TO(STATE_TIMED_OUT) |                 \
     MOVE_TO(STATE_INTERRUPTED))

/* An operator's retry may move an entry back to one of these, unless it has completed or is in
 * doubt. */
#define UNDER_WAY (MOVE_TO(STATE_NEW) | MOVE_TO(STATE_RUNNING) | MOVE_TO(STATE_WAITING))

const struct moves_row state_table[STATE_COUNT] = {
    [STATE_NEW] = {"new", UNDER_WAY | OUTCOMES},
    [STATE_RUNNING] = {"running", UNDER_WAY | OUTCOMES | MOVE_TO(STATE_IN_DOUBT)},
    [STATE_WAITING] = {"waiting", UNDER_WAY | OUTCOMES},
    [STATE_IN_DOUBT] = {"in_doubt", MOVE_TO(STATE_NEW) | MOVE_TO(STATE_COMPLETED)},
    [STATE_COMPLETED] = {"completed", 0},
    [STATE_FAILED] = {"failed", UNDER_WAY},
    [STATE_TIMED_OUT] = {"timed_out", UNDER_WAY},
    [STATE_INTERRUPTED] = {"interrupted", UNDER_WAY},
};

const char *state_name(enum state state)
{
    return state_table[state].name;
}

bool state_from_name(const char *name, enum state *state)
{
    for (int i = 0; i < STATE_COUNT; i++) {
        if (strcmp(state_table[i].name, name) == 0) {
            *state = (enum state)i;
            return true;
        }
    }
    return false;
}

bool state_is_outcome(enum state state)
{
    return (OUTCOMES & MOVE_TO(state)) != 0;
}
