/* The run folder: the lock that keeps a second daemon out, and the two listening sockets. */
#pragma once

#include "common/error.h"

#define RUN_FOLDER_LOCK "roused.lock"
#define RUN_FOLDER_IDENTITY "roused-" /* the start of every run_folder_identity() */

struct run_folder {
    const char *path;
    int lock; /* the next daemon waits for this to close, and for the host's share */
    int socket, status_socket;
    bool socket_given, status_socket_given; /* by systemd, which then owns their files */
};

/* ERROR_CONFLICT, with nothing touched, if another daemon has the folder. `path` must outlive it.
 */
bool run_folder_open(struct run_folder *folder, const char *path, struct error *error);
void run_folder_close(struct run_folder *folder);

/* Returns a descriptor that holds the lock but cannot write to its file, or -1. Only a child may
 * call this, because closing it would drop the activator's own lock. */
int run_folder_share_lock(const struct run_folder *folder);

/* Returns a new string that names this run folder. No other daemon on this computer has the same
 * name, and the next daemon in this folder will. */
char *run_folder_identity(const struct run_folder *folder);

/* One line of text that is left for the next daemon. It is read as a new string, "" if none. */
char *run_folder_read_note(const struct run_folder *folder);
bool run_folder_write_note(const struct run_folder *folder, const char *note);

/* If the folder was deleted, another daemon may have made it anew, with files of its own. */
bool run_folder_is_still_ours(const struct run_folder *folder);
