/* Serves POST /hooks/TYPE/NAME. docs/triggers.md describes it. */
#pragma once

#include "host/commands/deliver.h"

#define HOOK_PATH "/hooks/"

struct evhttp_request;

/* Judges a request by its head, which is its text up to the empty line, and which this cuts up.
 * Returns 0 and the most bytes that its body may have, or the status with which to refuse. */
int hook_admit(struct host *host, char *head, size_t *body_bytes, struct error *error);

/* Judges a whole request, whose path begins with HOOK_PATH. Returns 0 with the service and the
 * webhook in `delivery`, or the status with which to refuse. */
int hook_check(struct host *host, struct evhttp_request *request, const char *path,
               struct delivery *delivery, struct error *error);

/* Delivers a request that has passed hook_check(). Takes `call`. */
void hook_deliver(struct call *call, struct evhttp_request *request, struct delivery *delivery);
