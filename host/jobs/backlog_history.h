/* Keeps each type's number of runnable instances over the last hour, for the dashboard's charts.
 * Samples are taken only while there is work, and a type that has had no backlog takes no
 * memory. */
#pragma once

#include "host/base/call.h"

void backlog_history_open(struct host *host);
void backlog_history_close(struct host *host);

/* Makes sure that a sample is taken soon. Call it when an instance may have become runnable. */
void backlog_history_watch(struct host *host);

/* Takes a sample from store_counts.types. */
void backlog_history_note(struct host *host, json_t *counts);

void backlog_history_request(struct call *call, const struct frame *request);
