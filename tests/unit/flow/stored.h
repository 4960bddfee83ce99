/* An instance as a store would keep it, in memory, for tests that drive a flow. */
#pragma once

#include "common/instance.h"

struct stored {
    struct instance instance;
    int64_t last_item;
};

void stored_init(struct stored *stored);

/* A copy, for flow_load(). */
struct instance stored_load(const struct stored *stored);

/* The same, but with only the first `messages` messages, and with the variables and the payloads of
 * records and outcomes left out. */
struct instance stored_load_little(const struct stored *stored, size_t messages);

struct supply stored_supply(const struct stored *stored, const struct want *want);

/* Applies all but the actions and the warnings. Aborts if the changes consume or restore an item
 * out of turn. */
void stored_apply(struct stored *stored, const struct changes *changes);

/* Takes `item`, and numbers it. */
void stored_post(struct stored *stored, struct mail item);

/* The oldest inbox item with a number past `after`, or NULL. */
const struct mail *stored_item_after(const struct stored *stored, int64_t after);

void stored_set(struct stored *stored, const struct variable *variable);

/* NULL if it is not set. */
const char *stored_get(const struct stored *stored, const char *name);
