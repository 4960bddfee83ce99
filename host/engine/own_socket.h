/* Notices that the path of rouse.sock no longer leads to this daemon, as after the run_dir was
 * deleted. No worker could reach the host then, so it takes no work. */
#pragma once

#include "host/base/context.h"

void own_socket_open(struct host *host, int socket);
void own_socket_close(struct host *host);

/* Looks again, and sets `host->cut_off`. It does nothing in a host that serves no socket. */
void own_socket_check(struct host *host);
