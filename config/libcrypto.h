/* OpenSSL's libcrypto, which is loaded only by a process that has a use for it. For one thread. */
#pragma once

#include "common/error.h"

#include <sys/uio.h>

#define LIBCRYPTO_DIGEST_BYTES 32

/* This must have succeeded before the others are called. */
bool libcrypto_load(struct error *error);

/* These give the SHA-256 of all the parts, and its HMAC under a key. */
bool libcrypto_digest(const struct iovec *parts, size_t count, unsigned char *digest);
bool libcrypto_sign(struct iovec key, const struct iovec *parts, size_t count,
                    unsigned char *digest);

/* Whether two digests are the same. The time taken tells nothing about where they differ. */
bool libcrypto_same(const void *a, const void *b);
