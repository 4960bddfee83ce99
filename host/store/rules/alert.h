/* Starts a type's `on_failure` alert, in the same transaction as its cause. */
#pragma once

#include "host/store/rules/state.h"

/* Replaces the alert addresses of these types, by the same rule as caps_replace(). */
void alert_replace(struct transaction *tx, const struct store_caps *types, size_t count);

/* Raises the alert for an instance that has just been written as failed, as suspended by Rouse, or
 * as completed with unread messages. */
void alert_raise(struct transaction *tx, const struct state *state, const char *cause);

/* Raises the alert of `type` for any other cause, and frees `description`. `subject` becomes the
 * alert's label. */
void alert_raise_about(struct transaction *tx, const char *type, const char *subject,
                       const char *cause, json_t *description);
