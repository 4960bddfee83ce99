/* Checks the keys that name users and groups, and gives the host and each service its identity. */
#pragma once

#include "config/accounts.h"
#include "config/group.h"

/* Each takes the keys as they were written, and the struct that they were read into. */
void permissions_read_host(struct accounts *accounts, struct mistakes *mistakes,
                           const config_setting_t *keys);
void permissions_check_defaults(struct accounts *accounts, struct mistakes *mistakes,
                                const config_setting_t *keys, struct config_service *defaults);
void permissions_read_service(struct accounts *accounts, struct mistakes *mistakes,
                              const config_setting_t *keys, struct config_service *service);
