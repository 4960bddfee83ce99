#include "activator/installation.h"

#include "common/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

bool installation_find(struct installation *installation, struct error *error)
{
    char *folder = realpath("/proc/self/exe", NULL);
    if (!folder)
        return error_set(error, ERROR_FAILED, "cannot read /proc/self/exe: %s; is /proc mounted?",
                         strerror(errno));
    *strrchr(folder, '/') = '\0';
    const char *slash = strrchr(folder, '/');
    int prefix = slash ? (int)(slash - folder) : 0;
    *installation = (struct installation){
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number. */
        .program = memory_string((const char *)getauxval(AT_EXECFN)),
        .bin_folder = folder,
        .script_worker = memory_format("%.*s/libexec/rouse/rouse-script-worker", prefix, folder),
    };
    return true;
}

void installation_clear(struct installation *installation)
{
    free(installation->program);
    free(installation->bin_folder);
    free(installation->script_worker);
    *installation = (struct installation){0};
}
