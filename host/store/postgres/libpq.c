#include "host/store/postgres/libpq.h"

#include <dlfcn.h>
#include <pthread.h>

struct libpq pq;
static struct error failure;

static void *find(void *library, const char *name)
{
    void *function = dlsym(library, name);
    if (!function)
        error_set(&failure, ERROR_INVALID, "it needs libpq 14 or later, and this one has no %s",
                  name);
    return function;
}

static void load(void)
{
    void *library = dlopen("libpq.so.5", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        error_set(&failure, ERROR_INVALID, "it needs libpq (the package libpq5): %s", dlerror());
        return;
    }
#define FIND(name) pq.name = find(library, "PQ" #name);
    LIBPQ_FUNCTIONS(FIND)
}

bool libpq_load(struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *error = failure;
    return failure.code == ERROR_NONE;
}
