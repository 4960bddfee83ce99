/* The copies of a service's credentials that its workers read. Each type has a folder of them in
 * the run folder, which only the daemon's user can write to. */
#pragma once

#include "config/config.h"

#define CREDENTIAL_BYTES ((size_t)1 << 20)

/* Returns the service's folder as a new string, or NULL if it has no credentials. */
char *credentials_path(const struct config *config, const struct config_service *service);

/* Brings the copies up to date, and adds their content to `*hash`. It reads the configured files,
 * so it is for an errand. */
bool credentials_provide(const struct config *config, const struct config_service *service,
                         uint64_t *hash, struct error *error);

/* Removes every copy that `config` does not ask for, or all of them if that is NULL. */
void credentials_sweep(const char *run_dir, const struct config *config);
