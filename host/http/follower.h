/* Sends a stream as server-sent events. A follower asks for one page at a time, as any client does,
 * and for the next only when the last has been written. So a slow one holds a page at most. */
#pragma once

#include "host/commands/table.h"

struct evhttp_request;

LIST_HEAD(follower_list, follower);

/* Answers `request`, now or later. */
void follower_begin(struct host *host, struct evhttp_request *request, struct caller *caller,
                    const struct table_row *row);

/* Ends every response. A client goes on with the next host, by its Last-Event-ID. */
void followers_end(struct host *host);
