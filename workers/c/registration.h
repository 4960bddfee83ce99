/* Registers a session with the host, and again with each host that takes over from a lost one. */
#pragma once

#include "workers/c/session.h"

/* On the session's first connection. */
bool registration_make(struct session *session, struct error *error);

/* For the reading thread, without the lock, when `error` has ended the connection. Strands the
 * runs, and waits for a new host to take the worker. Returns false if none will. */
bool registration_renew(struct session *session, struct error *error);
