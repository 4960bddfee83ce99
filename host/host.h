/* The host's entry point, and the link between it and the activator.
 *
 * The link is a stream socket that carries frames, each named by its "op". A worker is known on it
 * by a secret that the host makes up, and that the worker finds in $ROUSE_WORKER.
 *
 * Host to activator:
 *   up                         The store is open and both sockets are served.
 *   activate {worker, address} Start a worker when back-off and the caps allow. Always ends in
 *                              `exited`.
 *   ready {worker}             It has registered, so its start succeeded.
 *   retire {worker}            It has been told to go: kill it after stop_timeout. One that has not
 *                              been started yet is withdrawn.
 *   kill {worker}              Kill it now.
 *   fault {worker, reason}     It cannot run its program: its exit is a failed start.
 *   deadline {at}              At this monotonic time, unless a later message moves it, kill every
 *                              worker that is ready. It is spent once it has passed. null: none.
 *
 * Activator to host:
 *   started {worker, pid}
 *   exited {worker, reason, blameless}
 *                              It and all its descendants are gone, or it was never started.
 *                              Blameless if it was killed for the deadline or the daemon's stop.
 *   service {type, state, reason}
 *                              `backoff` or `failed`, with the reason; `ok` when that is over. A
 * new host is told of every service that is not ok. crowded                    An activation waits
 * for the machine's max_workers: retire a worker that has nothing to do. stop Begin no run, let
 * running steps finish within stop_timeout, retire every worker, and return once all have exited.
 *
 * A host whose link closes returns at once. */
#pragma once

#include "config/config.h"

#include <sys/types.h>

struct host_setup {
    const struct config *config;
    int link;
    int socket, status_socket; /* listening */
    pid_t activator;
};

/* host_main() returns this after logging why the store must not be used. Trying again is useless.
 */
#define HOST_EXIT_REFUSED 2

/* Runs the host in a process forked for it, and returns that process's exit status. */
int host_main(const struct host_setup *setup);
