/* Carries open connections from one host to the next, in a restart.
 *
 * They go through a socket pair that the activator holds but never reads. Its first message brings
 * a file in memory, and the later ones bring the connections' descriptors. The file has a line of
 * JSON about the host, and then one for each descriptor, in order. After each of those lines come
 * as many bytes as its "unread" and its "unsent" say.
 *
 * The next host may be of a later release, so the rules of activator/takeover.h apply. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct carry;
struct evbuffer;

/* One connection. Either buffer may be NULL when it is added. */
struct carried {
    int fd;
    json_t *about;
    struct evbuffer *unread, *unsent;
};

/* Takes `about`, which describes the host. */
struct carry *carry_new(json_t *about);

/* Takes `about`, and empties the buffers. The descriptor must stay open until carry_send(). */
void carry_add(struct carry *carry, struct carried connection);

/* False, with errno set, if some of the connections are lost. */
bool carry_send(struct carry *carry, int socket);

/* Empties the socket. Returns NULL if the last host sent nothing. */
struct carry *carry_receive(int socket);
const json_t *carry_about(const struct carry *carry);

/* `take` is given each descriptor to keep. The rest lasts only until it returns. */
void carry_each(struct carry *carry, void (*take)(const struct carried *connection, void *context),
                void *context);

/* `carry` may be NULL. */
void carry_free(struct carry *carry);
