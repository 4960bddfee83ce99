#include "common/blob.h"

#include "common/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct blob {
    atomic_size_t references;
    size_t size;
    char data[];
};

struct blob *blob_reserve(size_t size, char **data)
{
    struct blob *blob = memory_resize(NULL, sizeof(*blob) + size + 1);
    atomic_init(&blob->references, 1);
    blob->size = size;
    blob->data[size] = '\0';
    *data = blob->data;
    return blob;
}

struct blob *blob_copy(const void *data, size_t size)
{
    char *copy;
    struct blob *blob = blob_reserve(size, &copy);
    if (size)
        memcpy(copy, data, size);
    return blob;
}

struct blob *blob_ref(struct blob *blob)
{
    if (blob)
        atomic_fetch_add_explicit(&blob->references, 1, memory_order_relaxed);
    return blob;
}

void blob_unref(struct blob *blob)
{
    if (blob && atomic_fetch_sub_explicit(&blob->references, 1, memory_order_acq_rel) == 1)
        free(blob);
}

const char *blob_data(const struct blob *blob)
{
    return blob ? blob->data : "";
}

size_t blob_size(const struct blob *blob)
{
    return blob ? blob->size : 0;
}

bool blob_equal(const struct blob *a, const struct blob *b)
{
    return blob_size(a) == blob_size(b) && memcmp(blob_data(a), blob_data(b), blob_size(a)) == 0;
}
