/* Holds a state machine to its table of allowed moves, and logs each move by name. */
#pragma once

/* The bit that stands for `state` in a row's `moves`. */
#define MOVE_TO(state) (1u << (state))

/* A table has one row for each state, indexed by the state's enum. */
struct moves_row {
    const char *name;
    unsigned moves; /* the states that may follow this one */
};

/* Logs the move at debug level, as "SUBJECT: from -> to". A move that `table` does not allow is a
 * bug in Rouse, so it aborts. `subject` is a printf format, which is expanded only if it is logged.
 */
void moves_check(const struct moves_row *table, unsigned from, unsigned to, const char *subject,
                 ...) __attribute__((format(printf, 4, 5)));
