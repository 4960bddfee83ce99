/* Preloaded into roused, this stands in for a disk and a user database that hang. While the file
 * $STALL_FILE exists, a look at a path under $STALL_SITE waits, and so does a look-up by uid,
 * and the removal of anything from a working folder that is named "far". */
#include <dlfcn.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PAUSE_US 10000

static void stall(void)
{
    const char *file = getenv("STALL_FILE");
    while (file && faccessat(AT_FDCWD, file, F_OK, 0) == 0)
        usleep(PAUSE_US);
}

static void stall_at(const char *path)
{
    const char *site = getenv("STALL_SITE");
    if (site && strncmp(path, site, strlen(site)) == 0)
        stall();
}

int access(const char *name, int type)
{
    stall_at(name);
    return faccessat(AT_FDCWD, name, type, 0);
}

char *realpath(const char *name, char *resolved)
{
    char *(*real)(const char *, char *);
    *(void **)&real = dlsym(RTLD_NEXT, "realpath");
    stall_at(name);
    return real(name, resolved);
}

int remove(const char *filename)
{
    char *folder = getcwd(NULL, 0);
    if (folder && strcmp(strrchr(folder, '/'), "/far") == 0)
        stall();
    free(folder);
    return unlink(filename) == 0 ? 0 : rmdir(filename);
}

int getpwuid_r(uid_t uid, struct passwd *resultbuf, char *buffer, size_t buflen,
               struct passwd **result)
{
    int (*real)(uid_t, struct passwd *, char *, size_t, struct passwd **);
    *(void **)&real = dlsym(RTLD_NEXT, "getpwuid_r");
    stall();
    return real(uid, resultbuf, buffer, buflen, result);
}
