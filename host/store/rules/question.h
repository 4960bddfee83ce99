/* Questions: messages whose sender waits for a reply, and the replies that are kept for them. */
#pragma once

#include "host/store/rules/deadlock.h"

/* The operation of a workflow that is to get a reply as its outcome. */
struct asker {
    const struct state *state;
    struct wait wait;
};

/* Notes that the instance's newest message is a question. `asker` is NULL for a client, which reads
 * the reply with STORE_REPLY. */
void question_add(struct transaction *tx, const struct state *state, const char *dedupe,
                  const struct asker *asker);

/* Gives `asker` the reply to a question that was sent before, now or when it comes. */
bool question_join(struct transaction *tx, const struct send *send, const struct asker *asker,
                   struct error *error);

void question_reply(struct transaction *tx, const struct state *state, const struct reply *reply);

/* The journal is going away, so the questions that it holds can get no reply. */
void question_drop_taken(struct transaction *tx, const struct state *state);

/* The instance has finished; and it goes on after all. */
void question_end_all(struct transaction *tx, const struct state *state);
void question_reopen_all(struct transaction *tx, const struct state *state);
