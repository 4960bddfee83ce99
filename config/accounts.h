/* Turns the users and groups that a config names into identities, asking the system once for each.
 * Each is given by name or by number. */
#pragma once

#include "config/types.h"

/* Ready when `config` is set and the rest is zeroed. The identities go to the config. */
struct accounts {
    struct config *config;
    struct map users, groups, identities;
};

/* Whether the user exists, and this process can run others as it. */
bool accounts_check_user(struct accounts *accounts, const char *user, struct error *error);

/* The same for a group. */
bool accounts_check_group(struct accounts *accounts, const char *group, struct error *error);

/* Sets the gid, unless the name is NULL. */
bool accounts_find_group(struct accounts *accounts, struct config_group *group,
                         struct error *error);

/* Either name may be NULL, for what roused has. NULL if one of them does not exist. */
const struct config_identity *accounts_identity(struct accounts *accounts, const char *user,
                                                const char *group);

void accounts_clear(struct accounts *accounts);
