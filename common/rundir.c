#include "common/rundir.h"

#include "common/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

char *rundir_default(void)
{
    if (geteuid() == 0)
        return memory_string(RUNDIR_SYSTEM);
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    if (runtime && runtime[0] == '/')
        return memory_format("%s/rouse", runtime);
    return memory_format("/tmp/rouse-%u", geteuid());
}

/* Anybody can make /tmp/rouse-UID, and would then receive this user's requests. */
static bool is_foreign(const char *folder)
{
    struct stat status;
    return lstat(folder, &status) == 0 && status.st_uid != geteuid();
}

char *rundir_find_socket(void)
{
    static const char system_socket[] = RUNDIR_SYSTEM "/" RUNDIR_SOCKET;
    const char *chosen = getenv("ROUSE_SOCKET");
    if (chosen && *chosen)
        return memory_string(chosen);

    char *folder = rundir_default();
    char *own = memory_format("%s/" RUNDIR_SOCKET, folder);
    bool foreign = is_foreign(folder);
    free(folder);
    if (!foreign && (access(own, F_OK) == 0 || access(system_socket, F_OK) != 0))
        return own;
    free(own);
    return memory_string(system_socket);
}
