/* A service's `environment_file` and `credentials`. The config holds only their paths, so the host
 * never learns what is in them. */
#pragma once

#include "common/error.h"
#include "config/types.h"

/* Turns "PATH", "NAME=PATH" or "NAME:PATH" into a new "NAME=/absolute/path", or returns NULL. */
char *secrets_parse_credential(const char *text, const char *folder, struct error *error);

/* These take what secrets_parse_credential() has made. The name is a new string. */
char *secrets_credential_name(const char *credential);
const char *secrets_credential_path(const char *credential);

/* Refuses two credentials of one name. */
bool secrets_check(const struct config_service *service, struct error *error);

/* Returns a number that changes when one of the files does, or 0 if the service has none. */
uint32_t secrets_stamp(const struct config_service *service);
