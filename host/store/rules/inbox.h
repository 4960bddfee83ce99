/* An instance's mail. The functions that change `state` leave writing it to the caller. */
#pragma once

#include "host/store/rules/state.h"

/* Gives `mail` its number and time, and wakes the instance if it is waiting for such mail. */
void inbox_deliver(struct transaction *tx, struct state *state, struct mail mail);

void inbox_restore(struct transaction *tx, struct state *state, const struct mail *mail);
void inbox_consume(struct transaction *tx, struct state *state, int64_t number);

/* Notes which messages will wake the instance. */
void inbox_await(struct state *state, const struct standing *standing);

/* Whether mail that the instance waits for has come since signal number `after`. */
bool inbox_awaited(struct transaction *tx, const struct state *state, int64_t after);
