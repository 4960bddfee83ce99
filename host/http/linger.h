/* Keeps a socket open for a while after a request was refused before its end, and throws away what
 * still comes. Most clients send all before they read, and would otherwise get a broken pipe in
 * place of the refusal. */
#pragma once

struct event_base;

struct lingerers {
    struct lingerer *slots[32]; /* each may be NULL */
};

/* Call it just before `fd` is closed. It does nothing if many sockets linger already. */
void linger_begin(struct lingerers *all, struct event_base *base, int fd);

void linger_end_all(struct lingerers *all);
