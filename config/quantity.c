#include "config/quantity.h"

#include "common/duration.h"
#include "common/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SPACE " \t"

enum {
    MOST_CORES = 8192,
    MOST_PER_INTERVAL = 1000000
};

struct unit {
    double worth;
    const char *spellings[6];
};

static const struct unit size_units[] = {
    {1, {"", "b", "byte", "bytes"}},    {0x1p10, {"k", "kb", "ki", "kib"}},
    {0x1p20, {"m", "mb", "mi", "mib"}}, {0x1p30, {"g", "gb", "gi", "gib"}},
    {0x1p40, {"t", "tb", "ti", "tib"}},
};

/* A bare number is not here: 50 is half a CPU to some and fifty of them to others. */
static const struct unit cpu_units[] = {
    {1, {"%"}},
    {100, {"core", "cores", "cpu", "cpus"}},
};

bool quantity_is_word(const char *text, const char *const *words)
{
    text += strspn(text, SPACE);
    size_t length = strcspn(text, SPACE);
    if (text[length + strspn(text + length, SPACE)])
        return false;
    for (; *words; words++)
        if (strlen(*words) == length && strncasecmp(text, *words, length) == 0)
            return true;
    return false;
}

/* Returns what follows a plain decimal number, or NULL. strtod() would also take "1e3" and "nan".
 */
static const char *read_number(const char *at, double *number)
{
    at += strspn(at, SPACE);
    if (!isdigit((unsigned char)at[*at == '.']))
        return NULL;
    for (*number = 0; isdigit((unsigned char)*at); at++)
        *number = *number * 10 + (*at - '0');
    double place = 1;
    if (*at == '.')
        while (isdigit((unsigned char)*++at))
            *number += (*at - '0') * (place /= 10);
    return at;
}

/* The number times its unit's worth, or -1. */
static double measure(const char *text, const struct unit *units, size_t count)
{
    double number;
    const char *unit = read_number(text, &number);
    for (size_t i = 0; unit && i < count; i++)
        if (quantity_is_word(unit, units[i].spellings))
            return number * units[i].worth;
    return -1;
}

bool quantity_size(const char *text, int64_t *bytes, struct error *error)
{
    double size = measure(text, size_units, COUNT_OF(size_units));
    if (size < 0)
        return error_set(error, ERROR_INVALID,
                         "\"%.80s\" is not a size; write it like \"512M\" or \"1.5G\"", text);
    if (size > 0x1p50)
        return error_set(error, ERROR_INVALID, "must be at most \"1024T\", not \"%.80s\"", text);
    *bytes = (int64_t)size;
    return true;
}

bool quantity_cpu(const char *text, int *per_cent, struct error *error)
{
    double share = measure(text, cpu_units, COUNT_OF(cpu_units));
    if (share < 0)
        return error_set(error, ERROR_INVALID,
                         "\"%.80s\" needs a unit; write it like \"50%%\" (half of one CPU) or "
                         "\"1.5 cores\"",
                         text);
    if (share < 0.999 || share > MOST_CORES * 100)
        return error_set(error, ERROR_INVALID, "must be from \"1%%\" to \"%d cores\", or \"off\"",
                         MOST_CORES);
    *per_cent = (int)(share + 0.5);
    return true;
}

/* What follows "/" or "per", or NULL. */
static const char *skip_per(const char *at)
{
    at += strspn(at, SPACE);
    size_t length = strncasecmp(at, "per ", 4) == 0 ? 4 : *at == '/';
    return length ? at + length + strspn(at + length, SPACE) : NULL;
}

bool quantity_rate(const char *text, struct config_rate *rate, struct error *error)
{
    double count;
    const char *rest = read_number(text, &count);
    if (!rest || !(rest = skip_per(rest)) || !*rest)
        return error_set(error, ERROR_INVALID,
                         "\"%.80s\" is not a rate; write it like \"10/s\", \"100/min\" or \"1/5s\"",
                         text);
    if (count < 1 || count > MOST_PER_INTERVAL || count != (int)count)
        return error_set(error, ERROR_INVALID,
                         "the count in \"%.80s\" must be a whole number from 1 to %d; a slow rate "
                         "is written like \"1/5s\"",
                         text, MOST_PER_INTERVAL);

    int64_t interval;
    char *duration = memory_format("%s%s", isalpha((unsigned char)*rest) ? "1" : "", rest);
    bool good = duration_parse(duration, &interval, error);
    free(duration);
    if (!good)
        return false;
    if (interval == 0)
        return error_set(error, ERROR_INVALID, "the interval in \"%.80s\" is zero", text);
    *rate = (struct config_rate){(int)count, interval};
    return true;
}
