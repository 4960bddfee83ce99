/* The environment that Debian's cron gives a job. Each set of variables is a JSON object, in which
 * a value may hold any bytes. */
#pragma once

#include <jansson.h>
#include <pwd.h>

/* What cron has PAM read for every job: /etc/environment, and then /etc/default/locale. */
json_t *crontab_environment_of_machine(void);

/* A new object with all of a job's variables. `crontab` has those that are set above its line. */
json_t *crontab_environment_of_job(json_t *machine, json_t *crontab, const struct passwd *user);

void crontab_environment_set(json_t *variables, const char *name, const char *value);

/* NULL if it is not set. */
const char *crontab_environment_get(const json_t *variables, const char *name);
