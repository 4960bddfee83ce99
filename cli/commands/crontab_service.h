/* Writes a crontab's job as a service, in the config's syntax. */
#pragma once

#include <jansson.h>
#include <stdio.h>

struct crontab_service {
    const char *type, *command, *rule, *user, *folder, *shell;
    const char *zone, *input; /* or NULL */
    json_t *environment;      /* see crontab_environment.h */
};

/* An item of `services`, with the comma after it. */
void crontab_service_write(FILE *out, const struct crontab_service *service);
