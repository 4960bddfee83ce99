/* The caller's private daemon: where its files are, and how it is started on demand.
 *
 * Every command that uses it shares a lock until it exits. The daemon's keeper takes that lock
 * alone before it lets the daemon leave, so no command meets a daemon that is on its way out. */
#pragma once

#include "common/error.h"

#define LOCAL_CLIENTS_LOCK "clients.lock"

struct local {
    char *base;     /* what XDG_STATE_HOME stands for */
    char *folder;   /* of the store, the config, the log and the locks */
    char *commands; /* see common/stored_command.h */
    char *run_dir, *socket;
};

/* Finds the folders and makes them. They last as long as the process. NULL if they cannot be made,
 * or if another user could change them. */
const struct local *local_find(struct error *error);

/* Opens a lock's file in the folder, or returns -1. */
int local_open_lock(const struct local *local, const char *name, struct error *error);

/* Returns once the daemon answers, and keeps it from leaving until this process exits. */
bool local_reach(const struct local *local, struct error *error);
