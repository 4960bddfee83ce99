/* Checks a service's webhooks, and reads their secrets. */
#pragma once

#include "common/blob.h"
#include "config/types.h"

struct mistakes;
struct config_setting_t;

/* Call this once group_read() has read the service's keys. */
void webhooks_read(struct mistakes *mistakes, const struct config_setting_t *service_keys,
                   struct config_webhooks *webhooks);
void webhooks_free_secrets(struct config_webhooks *webhooks);

/* Whether any service has a webhook. */
bool webhooks_any(const struct config *config);

/* The key that the sender signs with, or NULL if the secret does not have its scheme's form. */
struct blob *webhooks_signing_key(const struct config_webhook *webhook);
