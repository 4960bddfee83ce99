/* A principal is who sent a message, as the kernel, a token or the host itself vouches. It is kept
 * as the text of a JSON object with `kind`, `name` and `groups`, and a user's `uid` and `gids`. */
#pragma once

#include "common/error.h"

#include <jansson.h>

/* Returns the new text of a principal that is no user, and so is in no group. */
char *principal_named(const char *kind, const char *name);

/* Whose messages a receive takes. */
struct sender_filter {
    const char *from_group; /* a name or a number, or NULL */
    bool not_starter;
};

/* Who started an instance. All are NULL if that is not known, and only a user has a `uid`. */
struct starter {
    char *kind, *name, *uid;
};

/* `principal` is NULL for a message from release 1.0. The error is ERROR_DENIED, and says why. */
bool principal_passes(const char *principal, struct sender_filter filter,
                      const struct starter *starter, struct error *error);

struct starter starter_copy(const struct starter *starter);
void starter_clear(struct starter *starter);
