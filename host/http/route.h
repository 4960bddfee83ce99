/* Decides what an HTTP request is for and whether it may be made, and passes it on. */
#pragma once

struct evhttp_request;

/* This is the callback for evhttp_set_gencb(). */
void route_http_request(struct evhttp_request *request, void *host);
