#include "common/zone.h"

#include "common/hash.h"
#include "common/memory.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DATABASE "/usr/share/zoneinfo"
#define SYSTEM_ZONE ":/etc/localtime"
#define MAGIC "TZif"

static char *local_zone;

static FILE *open_zone(const char *zone)
{
    zone += *zone == ':';
    char *path = *zone == '/' ? memory_string(zone)
                              : memory_format("%s/%s", getenv("TZDIR") ?: DATABASE, zone);
    FILE *file = fopen(path, "re");
    free(path);
    return file;
}

static bool in_database(const char *zone)
{
    FILE *file = open_zone(zone);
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
    if (strcmp(zone, "UTC") == 0 ||
        (!strchr("/:", *zone) && !strchr(zone, '.') && in_database(zone)))
        return true;
    return error_set(error, ERROR_INVALID,
                     "\"%.80s\" is not in " DATABASE "; name a zone such as \"Europe/Berlin\" or "
                     "\"UTC\"",
                     zone);
}

/* TZ may also spell its rules out, as in "CET-1CEST", and is UTC if it is empty. */
static bool spells_rules(const char *zone)
{
    regex_t form;
    if (regcomp(&form, "^:?((UTC|GMT)?$|([A-Za-z]{3,}|<[^>]{3,}>)[-+]?[0-9])", REG_EXTENDED) != 0)
        return false;
    bool matches = regexec(&form, zone, 0, NULL, 0) == 0;
    regfree(&form);
    return matches;
}

bool zone_check_local(struct error *error)
{
    const char *zone = getenv("TZ");
    if (!zone || strcmp(zone, SYSTEM_ZONE) == 0 || in_database(zone) || spells_rules(zone))
        return true;
    return error_set(error, ERROR_INVALID,
                     "the daemon's TZ is \"%.80s\", which is not in " DATABASE
                     "; correct it, or give the schedule a timezone",
                     zone);
}

uint64_t zone_rules(const char *zone)
{
    zone_prepare();
    uint64_t hash = HASH_START;
    FILE *file = open_zone(zone ?: local_zone);
    if (!file)
        return hash;
    char bytes[BUFSIZ];
    hash = hash_add(hash, bytes, fread(bytes, 1, sizeof(bytes), file));
    (void)fclose(file);
    return hash;
}

/* The C library looks at a zone's file only when TZ has changed since it last looked. */
void zone_reload(void)
{
    zone_prepare();
    setenv("TZ", "UTC0", 1);
    tzset();
    setenv("TZ", local_zone, 1);
}

void zone_prepare(void)
{
    if (local_zone)
        return;
    local_zone = memory_string(getenv("TZ") ?: SYSTEM_ZONE);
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
