#include "common/pid_name.h"

#include "common/memory.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define START_TIME_FIELD 22 /* of /proc/PID/stat */

static bool read_line(const char *path, char *line, int size)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool got = fgets(line, size, file) != NULL;
    (void)fclose(file);
    return got;
}

/* Returns when the process started, in clock ticks since the boot, or 0 if /proc does not say. */
static unsigned long long start_time(pid_t pid, bool *zombie)
{
    char line[1024];
    char *path = memory_format("/proc/%d/stat", pid);
    const char *field = read_line(path, line, sizeof(line)) ? strrchr(line, ')') : NULL;
    free(path);
    *zombie = field && strncmp(field, ") Z", 3) == 0;
    for (int number = 2; field && number < START_TIME_FIELD; number++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}

char *pid_name_of(pid_t pid)
{
    bool zombie;
    return memory_format("%d.%llu", pid, start_time(pid, &zombie));
}

bool pid_name_is_gone(const char **text)
{
    char *end;
    pid_t pid = (pid_t)strtol(*text, &end, 10);
    if (pid <= 0 || *end != '.')
        return false;
    unsigned long long then = strtoull(end + 1, &end, 10);
    *text = end;
    if (kill(pid, 0) < 0 && errno == ESRCH)
        return true;
    bool zombie;
    unsigned long long now = start_time(pid, &zombie);
    return zombie || (then && now && then != now);
}

char *pid_name_boot(void)
{
    char boot[64];
    if (!read_line("/proc/sys/kernel/random/boot_id", boot, sizeof(boot)))
        return NULL;
    boot[strcspn(boot, "\n")] = '\0';
    return memory_string(boot);
}

char *pid_name_space(void)
{
    struct stat pids;
    char *boot = pid_name_boot();
    char *space = boot && stat("/proc/self/ns/pid", &pids) == 0
                      ? memory_format("%s/%ju ", boot, (uintmax_t)pids.st_ino)
                      : NULL;
    free(boot);
    return space;
}
