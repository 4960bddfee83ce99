/* Where the daemon's sockets are when nothing says otherwise. The daemon and its clients agree. */
#pragma once

#define RUNDIR_SOCKET "rouse.sock"
#define RUNDIR_STATUS_SOCKET "status.sock"
#define RUNDIR_SYSTEM "/run/rouse"

/* This user's default run folder, as a new string: RUNDIR_SYSTEM for root, else
 * $XDG_RUNTIME_DIR/rouse, else /tmp/rouse-UID. */
char *rundir_default(void);

/* The socket that a client should use, as a new string: $ROUSE_SOCKET, else this user's default if
 * it exists, else root's if that exists, else this user's default. A default folder that another
 * user owns is never chosen. */
char *rundir_find_socket(void);
