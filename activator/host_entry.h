/* The first steps of a host's process. The activator executes its own program under another name,
 * so that the host has an address space of its own, and `ps` tells the two apart. */
#pragma once

#define HOST_ENTRY_NAME "roused-host"

/* Reads what the host begins with from the descriptor `link`, becomes the config's `user`, and runs
 * the host. Returns the process's exit status. */
int host_entry_main(int link);
