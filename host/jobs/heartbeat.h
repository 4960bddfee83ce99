/* Tells the store that this daemon is alive, lists all the daemons that share the store, and
 * notices when another has this one's `machine` name. */
#pragma once

#include "host/base/call.h"

void heartbeat_open(struct host *host);
void heartbeat_close(struct host *host);

/* Call this when the daemon begins or ceases to drain. */
void heartbeat_changed(struct host *host);

/* Tells the store that this daemon is leaving. Call it once the daemon has nothing more to do. A
 * second call does nothing. */
void heartbeat_leave(struct host *host);

/* Whether another live daemon has this one's `machine` name. */
bool heartbeat_has_namesake(const struct host *host);

/* Takes note of the `others` that the store has given. */
void heartbeat_note_others(struct host *host, const json_t *others);

/* Names one of the other machines that were up when the store last said, or returns NULL. */
const char *heartbeat_other_machine(const struct host *host);

void heartbeat_list_machines(struct call *call, const struct frame *request);
