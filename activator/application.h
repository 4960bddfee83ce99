/* Finds an address's program on this machine, and checks that it could be run. */
#pragma once

#include "config/config.h"

struct application {
    char *folder;  /* in which the program runs */
    char *program; /* for a command, only a name for messages */
    bool is_command;
};

/* `address` must have passed config_resolve(). */
struct application application_locate(const struct config *config, const struct address *address);
void application_clear(struct application *application);

/* Looks at the program without running it. The message says how to mend it. The caller must have
 * become the service's user, and may block. */
bool application_check(const struct application *application, const struct config_service *service,
                       struct error *error);
