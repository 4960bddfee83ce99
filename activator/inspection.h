/* The errand before each start. It makes the type's folder and reads its secret files, and then, as
 * the service's user, looks at the program. So the loop touches no file of a site, and root opens
 * no program. */
#pragma once

#include "activator/application.h"
#include "activator/errand.h"
#include "common/words.h"

/* One that takes this long is waiting for a disk, and nothing else is held up for it. */
#define INSPECTION_SLOW_MS 1000

struct inspection {
    const struct config *config;
    const struct config_service *service;
    const struct address *address;
    const struct application *application;
    const char *executable; /* the file whose stamp is wanted */
};

/* The errand's work, whose context is a struct inspection. */
errand_work inspection_work;

/* Ends an errand that is over. Returns a new string that differs once the executable or a secret
 * has changed, or NULL with the reason why the program cannot be run. The environment file's
 * variables are added to `variables`, unless that is NULL. */
char *inspection_take(struct errand *errand, struct words *variables, struct error *error);
