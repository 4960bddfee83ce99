/* Builds a worker's environment. It gets only those of the daemon's variables that the manual
 * lists. */
#pragma once

#include "config/config.h"

struct environment_setup {
    const struct config *config;
    const struct config_service *service;
    const char *bin_folder;  /* where `rouse` is */
    const char *application; /* its folder, with no link followed */
    const char *folders;
    char *const *from_file;  /* its environment file's variables, or NULL */
    const char *credentials; /* their folder, or NULL */
    bool is_command;
    const char *secret; /* NULL for a template */
};

/* A new array of "NAME=value" that ends with NULL. */
char **environment_build(const struct environment_setup *setup);
void environment_free(char **variables);
