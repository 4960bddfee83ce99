#include "common/zone.h"

#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DATABASE "/usr/share/zoneinfo"
#define MAGIC "TZif"

static char *local_zone;

static bool in_database(const char *zone)
{
    char *path = memory_format("%s/%s", getenv("TZDIR") ?: DATABASE, zone);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return false;
    char magic[sizeof(MAGIC)] = "";
    bool found = fgets(magic, sizeof(magic), file) && strcmp(magic, MAGIC) == 0;
    (void)fclose(file);
    return found;
}

/* The C library would take any unknown name for UTC. */
bool zone_check(const char *zone, struct error *error)
{
    if (strcmp(zone, "UTC") == 0 || (*zone != '/' && !strchr(zone, '.') && in_database(zone)))
        return true;
    return error_set(error, ERROR_INVALID,
                     "\"%.80s\" is not in " DATABASE "; name a zone such as \"Europe/Berlin\" or "
                     "\"UTC\"",
                     zone);
}

void zone_prepare(void)
{
    if (local_zone)
        return;
    local_zone = memory_string(getenv("TZ") ?: ":/etc/localtime");
    setenv("TZ", local_zone, 1);
}

int zone_offset(const char *zone, int64_t moment)
{
    zone_prepare();
    setenv("TZ", zone ?: local_zone, 1);
    tzset();
    time_t seconds = (time_t)moment;
    struct tm local = {0};
    localtime_r(&seconds, &local);
    setenv("TZ", local_zone, 1);
    return (int)local.tm_gmtoff;
}
