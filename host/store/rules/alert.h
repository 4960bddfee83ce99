/* `on_failure`: starts an alert in the transaction that gives the cause. */
#pragma once

#include "host/store/rules/state.h"

/* As caps_replace(). */
void alert_replace(struct transaction *tx, const struct store_caps *types, size_t count);

/* For an instance that has just been written as failed, or as suspended by Rouse. */
void alert_raise(struct transaction *tx, const struct state *state);

/* For anything else about `type`. Takes `description`. `subject` becomes the alert's label. */
void alert_raise_about(struct transaction *tx, const char *type, const char *subject,
                       const char *cause, json_t *description);
