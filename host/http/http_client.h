/* The HTTP connections, and how much they may hold.
 *
 * libevent reads a whole request before anybody can look at its token, so these limits are what
 * stands between the host and a client that has none. */
#pragma once

#include "host/base/access.h"
#include "host/base/context.h"

#include <sys/queue.h>

struct bufferevent;
struct evhttp_request;

struct http_client {
    struct host *host;
    struct bufferevent *stream;
    int fd;
    bool remote;           /* over TCP */
    struct caller *caller; /* by its socket alone, so nobody if it is remote */
    bool answering;        /* a request of its own is with the host */
    bool dropped;
    size_t unjudged; /* bytes read since its last whole request */
    TAILQ_ENTRY(http_client) in_all;
};

void http_clients_open(struct host *host);

/* After the servers have been freed. */
void http_clients_close(struct host *host);

/* For evhttp_set_bevcb(). */
struct bufferevent *http_client_arrive_local(struct event_base *base, void *host);
struct bufferevent *http_client_arrive_remote(struct event_base *base, void *host);

/* Whose `request` is, which has just been read; and that it is about to be answered. */
const struct http_client *http_client_asking(struct host *host, struct evhttp_request *request);
void http_client_answered(struct host *host, struct evhttp_request *request);
