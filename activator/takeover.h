/* What an activator hands to the program that replaces it, and how that program takes over.
 *
 * The two may be of different releases, so every later release must go on understanding all that is
 * described here. A field may be added if a reader can do without it. Any other change needs a new
 * version, and a reader for the old one.
 *
 * The check: `roused -c FILE --may-take-over` reads {version, configs} on stdin. If it can take
 * over, it prints TAKEOVER_YES and then a text for its own use, and exits 0. That text is the
 * config as it was checked. If the config is at fault, it prints TAKEOVER_NO, with the mistakes on
 * stderr.
 *
 * The exec: `roused -c FILE --take-over FD` reads this object from FD. Each "fd" is a descriptor
 * that has been left open, or -1.
 *
 *   version     1
 *   configs     [config_to_json()...]: the config in use, then older ones that workers still have
 *   verdict     fd of what the check printed
 *   reloaded    whether the config has been read again since the check
 *   folder      {lock: fd, socket: fd, status_socket: fd, socket_given, status_socket_given}
 *   tcp_socket  fd
 *   carry       [fd, fd], the socket pair of host/net/carry.h, whose format is part of this one
 *   open_files  [soft, hard], the limit that roused was started with; -1 is none
 *   cgroup      fd of the locked folder of the cells
 *   cells_made, moved, controllers: [name...], inherited: [pid...], as in struct containment
 *   deadline    a monotonic time in milliseconds, or the largest integer
 *   workers     [{worker, pid, address, keep, spared, config: index, output: fd, cell: name or
 * null}]
 */
#pragma once

#include "activator/context.h"
#include "activator/descriptors.h"

#define TAKEOVER_VERSION 1
#define TAKEOVER_CHECK_OPTION "may-take-over"
#define TAKEOVER_OPTION "take-over"
#define TAKEOVER_YES "yes\n"
#define TAKEOVER_NO "no\n"

/* These are for the old activator, and return the object for the check and for the exec. The second
 * lists the descriptors that it names in `kept`. */
json_t *takeover_ask(const struct activator *activator);
json_t *takeover_describe(struct activator *activator, struct descriptors *kept);

/* All of `roused --may-take-over`. Returns its exit status. */
int takeover_check(const char *config_path);

/* Reads the state from `fd`, closes that, and gives the new config. NULL if it cannot be read. */
json_t *takeover_read(int fd, struct config **config, struct error *error);

/* Sets up the run folder, the containment and the sockets, in place of opening them. */
void takeover_resources(struct activator *activator, const json_t *state,
                        const struct config *config);

/* Fills the worker table, which must be open, under the config that the activator has adopted. */
void takeover_workers(struct activator *activator, const json_t *state);
