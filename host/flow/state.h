/* The states of a journal entry, and the moves that are allowed between them. Only
 * journal_set_state() makes a move. */
#pragma once

#include "common/moves.h"

#include <stdbool.h>

/* The order means nothing, and the journal stores names and not these values. */
enum state {
    STATE_NEW,      /* it has not begun, or an operator has reset it to be done again */
    STATE_RUNNING,  /* its code, or the store, is at work on it */
    STATE_WAITING,  /* for a timer, a message, a child or a scope's variables */
    STATE_IN_DOUBT, /* a once step that may or may not have had its effect */
    STATE_COMPLETED,
    STATE_FAILED,
    STATE_TIMED_OUT,
    STATE_INTERRUPTED,
    STATE_COUNT,
};

extern const struct moves_row state_table[STATE_COUNT];

const char *state_name(enum state state);

/* Returns false if `name` names no state. */
bool state_from_name(const char *name, enum state *state);

/* Whether an entry in this state has ended. */
bool state_is_outcome(enum state state);
