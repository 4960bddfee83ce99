/* Under LD_PRELOAD, this makes the kernel seem to lack /proc/PID/task/TID/children. */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <sys/types.h>

static const char *hide(const char *path)
{
    return fnmatch("/proc/*/children", path, 0) == 0 ? "/proc/self/absent" : path;
}

/* Replaces a function that takes a path and one more argument. */
#define HIDE_FROM(result, name, second)                                                            \
    __attribute__((visibility("default"))) result name(const char *path, second argument);         \
    result name(const char *path, second argument)                                                 \
    {                                                                                              \
        return ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))(hide(path), argument);                \
    }

/* These are the ones through which C, Python and Node look for the file. */
HIDE_FROM(int, access, int)
HIDE_FROM(int, stat64, void *)
HIDE_FROM(void *, fopen, const char *)
HIDE_FROM(void *, fopen64, const char *)

__attribute__((visibility("default"))) int open64(const char *path, int flags, ...);

int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    return ((__typeof__(open64) *)dlsym(RTLD_NEXT, "open64"))(hide(path), flags, mode);
}
