/* An HTTP request that has become a call: turns the call's replies into one response. */
#pragma once

#include "host/commands/table.h"

struct evhttp_request;

LIST_HEAD(exchange_list, exchange);

/* The call whose end answers `request`. It is abandoned if it waits and its client goes. */
struct call *exchange_begin(struct host *host, struct evhttp_request *request, int fd,
                            struct caller *caller, const struct table_row *kind);

void exchanges_abandon(struct host *host);
