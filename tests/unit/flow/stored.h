/* An instance as a store would keep it, in memory, for tests that drive a flow. */
#pragma once

#include "common/instance.h"

struct stored {
    struct instance instance;
    int64_t last_mail;
};

void stored_init(struct stored *stored);

/* A copy, for flow_load(). */
struct instance stored_load(const struct stored *stored);

/* Applies all but the transfers. Aborts if the changes consume or restore mail out of turn. */
void stored_apply(struct stored *stored, const struct changes *changes);

/* Takes `mail`, and numbers it. */
void stored_post(struct stored *stored, struct mail mail);

/* The oldest mail with a number past `after`, or NULL. */
const struct mail *stored_mail_after(const struct stored *stored, int64_t after);

void stored_set(struct stored *stored, const struct variable *variable);

/* NULL if it is not set. */
const char *stored_get(const struct stored *stored, const char *name);
