#include "common/timestamp.h"

#include "common/clock.h"
#include "common/limits.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define SPACE " \t\r\n"

enum {
    DAY_SECONDS = 86400
};

/* A time as it was written. */
struct written {
    time_t clock_face; /* the date and time, read as if they were UTC */
    int ms;
    bool zoned;
    int offset; /* seconds east of UTC */
};

static bool take(const char **at, const char *choices)
{
    if (!**at || !strchr(choices, **at))
        return false;
    ++*at;
    return true;
}

static bool take_number(const char **at, int digits, int most, int *value)
{
    *value = 0;
    for (; digits > 0; digits--, ++*at) {
        if (!isdigit((unsigned char)**at))
            return false;
        *value = *value * 10 + (**at - '0');
    }
    return *value <= most;
}

static bool take_date(const char **at, time_t *midnight)
{
    int year, month, day;
    if (!take_number(at, 4, 9999, &year) || !take(at, "-") || !take_number(at, 2, 12, &month) ||
        !take(at, "-") || !take_number(at, 2, 31, &day))
        return false;
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *midnight = timegm(&date);
    return date.tm_mon == month - 1 && date.tm_mday == day; /* timegm moves a 30 February on */
}

static bool take_fraction(const char **at, int *ms)
{
    const char *first = *at;
    for (int place = 100; isdigit((unsigned char)**at); place /= 10, ++*at)
        *ms += (**at - '0') * place;
    return *at > first;
}

static bool take_time(const char **at, struct written *written)
{
    int hour, minute, second = 0;
    if (!take_number(at, 2, 23, &hour) || !take(at, ":") || !take_number(at, 2, 59, &minute))
        return false;
    if (take(at, ":")) {
        if (!take_number(at, 2, 60, &second))
            return false;
        if (take(at, ".,") && !take_fraction(at, &written->ms))
            return false;
    }
    written->clock_face += (hour * 60 + minute) * 60 + second;
    return true;
}

static bool take_zone(const char **at, struct written *written)
{
    *at += strspn(*at, SPACE);
    written->zoned = **at != '\0';
    if (!written->zoned || take(at, "Zz"))
        return true;
    if (strncasecmp(*at, "UTC", strlen("UTC")) == 0) {
        *at += strlen("UTC");
        return true;
    }
    int sign = **at == '-' ? -1 : 1;
    int hours, minutes = 0;
    if (!take(at, "+-") || !take_number(at, 2, 23, &hours))
        return false;
    if ((take(at, ":") || isdigit((unsigned char)**at)) && !take_number(at, 2, 59, &minutes))
        return false;
    written->offset = sign * (hours * 60 + minutes) * 60;
    return true;
}

static bool read_written(const char *text, struct written *written)
{
    const char *at = text + strspn(text, SPACE);
    return take_date(&at, &written->clock_face) && take(&at, "Tt ") && take_time(&at, written) &&
           take_zone(&at, written) && at[strspn(at, SPACE)] == '\0';
}

static int local_offset(time_t moment)
{
    struct tm local = {0};
    localtime_r(&moment, &local);
    return (int)local.tm_gmtoff;
}

/* Finds the local offset, or returns why there is not exactly one. mktime() would guess. */
static const char *choose_offset(struct written *written)
{
    tzset();
    int before = local_offset(written->clock_face - DAY_SECONDS);
    int after = local_offset(written->clock_face + DAY_SECONDS);
    bool before_fits = local_offset(written->clock_face - before) == before;
    bool after_fits = local_offset(written->clock_face - after) == after;
    if (!before_fits && !after_fits)
        return "is skipped when the clocks change in the local time zone";
    if (before_fits && after_fits && before != after)
        return "happens twice when the clocks change in the local time zone";
    written->offset = before_fits ? before : after;
    return NULL;
}

static bool refuse(const char *text, const char *why, struct error *error)
{
    return error_set(error, ERROR_INVALID,
                     "\"%.80s\" %s; write it like 2030-01-31T09:00:00Z, 2030-01-31T09:00:00+01:00 "
                     "or, in local time, \"2030-01-31 09:00\"",
                     text, why);
}

bool timestamp_parse(const char *text, int64_t *ms, struct error *error)
{
    struct written written = {0};
    if (!read_written(text, &written))
        return refuse(text, "is not a date and time", error);
    const char *problem = written.zoned ? NULL : choose_offset(&written);
    if (problem)
        return refuse(text, problem, error);
    int64_t moment = ((int64_t)written.clock_face - written.offset) * 1000 + written.ms;
    if (moment < 0 || moment > LIMIT_TIME_MS)
        return error_set(error, ERROR_LIMIT, "\"%.80s\" is outside the years 1970 to 9999", text);
    *ms = moment;
    return true;
}

char *timestamp_format(int64_t ms, char text[TIMESTAMP_TEXT_SIZE])
{
    /* RFC 3339 has four digits for the year. */
    if (ms > LIMIT_TIME_MS)
        ms = LIMIT_TIME_MS;
    if (ms < 0)
        ms = 0;
    time_t seconds = (time_t)(ms / 1000);
    struct tm utc;
    size_t length = strftime(text, TIMESTAMP_TEXT_SIZE, "%FT%T", gmtime_r(&seconds, &utc));
    snprintf(text + length, TIMESTAMP_TEXT_SIZE - length, ".%03dZ", (int)(ms % 1000));
    return text;
}

json_t *timestamp_json(int64_t ms)
{
    char text[TIMESTAMP_TEXT_SIZE];
    return ms == NEVER ? json_null() : json_string_nocheck(timestamp_format(ms, text));
}
