/* Reads a service's webhooks, with their secrets. */
#pragma once

#include "common/blob.h"
#include "config/types.h"

struct group_reader;
struct config_setting_t;

/* Reads the key `webhooks` of a service, if it has one. */
void webhooks_read(const struct group_reader *reader, const struct config_setting_t *keys,
                   struct config_webhooks *webhooks);
void webhooks_clear(struct config_webhooks *webhooks);

/* Whether any service has a webhook. */
bool webhooks_any(const struct config *config);

/* The key that the sender signs with, or NULL if the secret does not have its scheme's form. */
struct blob *webhooks_signing_key(const struct config_webhook *webhook);
