/* A payload: immutable bytes, shared by counting references, safely between threads. Every function
 * takes NULL as the empty blob. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct blob;

struct blob *blob_copy(const void *data, size_t size);

/* A blob whose `size` bytes the caller writes through `*data` before sharing it. */
struct blob *blob_reserve(size_t size, char **data);

struct blob *blob_ref(struct blob *blob);
void blob_unref(struct blob *blob);

/* Never NULL, and followed by a NUL that the size does not count. */
const char *blob_data(const struct blob *blob);
size_t blob_size(const struct blob *blob);
bool blob_equal(const struct blob *a, const struct blob *b);
