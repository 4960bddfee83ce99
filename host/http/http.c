#include "host/http/http.h"

#include "common/event_interval.h"
#include "common/limits.h"
#include "common/memory.h"
#include "host/http/linger.h"
#include "host/http/route.h"

#include <dlfcn.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

#define PATIENCE_S 30
#define LONGEST_HEADERS (16 << 10)
#define ACCEPT_PAUSE_MS 100

/* libevent is told to accept every method, so that Rouse can refuse a wrong one itself and name the
 * right one. */
#define EVERY_METHOD                                                                               \
    (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST | EVHTTP_REQ_PUT | EVHTTP_REQ_DELETE |     \
     EVHTTP_REQ_PATCH | EVHTTP_REQ_OPTIONS)

#ifndef __GLIBC__
/* libevent 2.1 asks for the name of each peer, and exits if there is none. musl has none for a Unix
 * socket, so this takes the place of its function and answers as glibc does. */
__attribute__((visibility("default"))) int getnameinfo(const struct sockaddr *address,
                                                       socklen_t size, char *host,
                                                       socklen_t host_size, char *port,
                                                       socklen_t port_size, int flags)
{
    if (address->sa_family != AF_UNIX) {
        __typeof__(getnameinfo) *original = dlsym(RTLD_NEXT, "getnameinfo");
        return original(address, size, host, host_size, port, port_size, flags);
    }
    snprintf(host, host_size, "localhost");
    snprintf(port, port_size, "0");
    return 0;
}
#endif

static void resume_accepting(evutil_socket_t fd, short what, void *listener)
{
    (void)fd, (void)what;
    evconnlistener_enable(listener);
}

static void on_accept_error(struct evconnlistener *listener, void *context)
{
    (void)context;
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting, listener,
                    EVENT_INTERVAL(ACCEPT_PAUSE_MS));
}

static struct evhttp *serve(struct host *host, int listener, struct evconnlistener **accepting,
                            struct bufferevent *(*arrive)(struct event_base *base, void *host))
{
    struct evhttp *server = evhttp_new(host->base);
    evhttp_set_timeout(server, PATIENCE_S);
    evhttp_set_max_headers_size(server, LONGEST_HEADERS);
    evhttp_set_max_body_size(server, LIMIT_PAYLOAD_BYTES);
    evhttp_set_allowed_methods(server, EVERY_METHOD);
    evhttp_set_bevcb(server, arrive, host);
    evhttp_set_gencb(server, route_http_request, host);
    evutil_make_socket_nonblocking(listener);
    *accepting = evconnlistener_new(host->base, NULL, NULL,
                                    LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_CLOSE_ON_FREE, 0, listener);
    evconnlistener_set_error_cb(*accepting, on_accept_error);
    evhttp_bind_listener(server, *accepting);
    return server;
}

void http_open(struct host *host, int status_socket, int tcp_socket)
{
    struct http *http = host->http = memory_zeroed(sizeof(*host->http));
    http->tunnels = tunnels_new(host, &http->lingerers);
    http_clients_open(host);
    http->local = serve(host, status_socket, &http->accepting[0], http_client_arrive_local);
    if (tcp_socket >= 0) {
        http->remote = serve(host, tcp_socket, &http->accepting[1], http_client_arrive_remote);
        evconnlistener_disable(http->accepting[1]);
    }
}

void http_accept_remote(struct host *host)
{
    if (host->http->remote && !host->handing_over)
        evconnlistener_enable(host->http->accepting[1]);
}

void http_close(struct host *host)
{
    struct http *http = host->http;
    exchanges_abandon(host);
    followers_end(host);
    evhttp_free(http->local);
    if (http->remote)
        evhttp_free(http->remote);
    http_clients_close(host);
}

void http_free(struct host *host)
{
    tunnels_free(host->http->tunnels);
    linger_end_all(&host->http->lingerers);
    free(host->http);
}

void http_stop_accepting(struct host *host)
{
    followers_end(host);
    for (size_t i = 0; i < COUNT_OF(host->http->accepting); i++)
        if (host->http->accepting[i])
            evconnlistener_disable(host->http->accepting[i]);
}

bool http_can_hand_over(const struct host *host)
{
    return exchanges_can_hand_over(host) && http_clients_quiet(host) &&
           tunnels_quiet(host->http->tunnels);
}
