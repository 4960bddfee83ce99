/* The messages and questions that are sent to a simulated instance, and the rules for them. */
#pragma once

#include "tests/simulation/world.h"

/* Sends a message, which may be a question. Its payload is its index in `world->letters`. */
void messages_send(struct world *world, const char *name);

/* Carries out ACTION_REPLY, which `statement` led to. */
void messages_reply(struct world *world, const struct statement *statement,
                    const struct reply *reply);

/* Checks what a save puts back into the inbox. */
void messages_committed(struct world *world, const struct changes *changes);

/* Checks what a receive has taken. */
void messages_received(struct world *world, const struct statement *receive, const json_t *header);

/* Gives the round that follows a `continue` the messages that are still unread. */
void messages_carry_over(const struct world *world, struct world *next);
