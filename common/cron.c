#include "common/cron.h"

#include "common/clock.h"
#include "common/limits.h"
#include "common/zone.h"

#include <sys/param.h>
#include <time.h>

/* Below, a moment is in seconds since 1970, and a face is what the zone's clocks show, counted as
 * if it were UTC. */
#define MINUTE INT64_C(60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

static bool has(const struct cron *cron, enum cron_field field, int value)
{
    return cron->values[field] >> value & 1;
}

bool cron_has_day(const struct cron *cron, int month, int length, int day, int weekday)
{
    int turns = cron->turns[weekday];
    bool by_day = has(cron, CRON_DAY, day) || (day == length && has(cron, CRON_DAY, CRON_LAST));
    bool by_weekday = has(cron, CRON_WEEKDAY, weekday) ||
                      (turns >> ((day - 1) / CRON_WEEK + 1) & 1) ||
                      (day + CRON_WEEK > length && (turns >> CRON_LAST & 1));
    bool both = cron->starred[CRON_DAY] || cron->starred[CRON_WEEKDAY];
    return has(cron, CRON_MONTH, month) && (both ? by_day && by_weekday : by_day || by_weekday);
}

bool cron_is_local(const struct cron *cron)
{
    return !cron->at_boot && !cron->every;
}

static bool on_day(const struct cron *cron, const struct tm *date)
{
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int year = date->tm_year + 1900;
    bool leap_day = date->tm_mon == 1 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return cron_has_day(cron, date->tm_mon + 1, lengths[date->tm_mon] + leap_day, date->tm_mday,
                        date->tm_wday);
}

/* The first face from `least` on that matches. One comes within 40 years. */
static int64_t next_face(const struct cron *cron, int64_t least)
{
    time_t face = least;
    for (;;) {
        struct tm date;
        gmtime_r(&face, &date);
        int64_t into_hour = date.tm_min * MINUTE + date.tm_sec;
        if (!on_day(cron, &date))
            face += DAY - date.tm_hour * HOUR - into_hour;
        else if (!has(cron, CRON_HOUR, date.tm_hour))
            face += HOUR - into_hour;
        else if (!has(cron, CRON_MINUTE, date.tm_min) || date.tm_sec)
            face += MINUTE - date.tm_sec;
        else
            return face;
    }
}

/* The first moment from `from` on that lacks `offset`, given that `until` does. */
static int64_t find_change(const char *zone, int offset, int64_t from, int64_t until)
{
    while (from < until) {
        int64_t middle = from + (until - from) / 2;
        if (zone_offset(zone, middle) == offset)
            from = middle + 1;
        else
            until = middle;
    }
    return from;
}

static bool shown_before(const char *zone, int64_t face, int offset)
{
    int earlier = zone_offset(zone, face - offset - DAY);
    return earlier > offset && zone_offset(zone, face - earlier) == earlier;
}

/* Goes from one stretch of constant offset to the next. No zone changes twice within a day. */
static int64_t next_moment(const struct cron *cron, const char *zone, int64_t from)
{
    bool fixed = !cron->starred[CRON_MINUTE] && !cron->starred[CRON_HOUR];
    int offset = zone_offset(zone, from - 1);
    for (;;) {
        int64_t face = next_face(cron, from + offset), moment = face - offset;
        int64_t until = MIN(moment, from + DAY);
        int later = zone_offset(zone, until);
        if (later != offset) {
            from = find_change(zone, offset, from, until);
            if (fixed && face < from + later)
                return from;
            offset = later;
        } else if (until < moment) {
            from = MAX(until, moment - 2 * DAY);
            offset = zone_offset(zone, from - 1);
        } else if (fixed && shown_before(zone, face, offset)) {
            from = moment + 1;
        } else {
            return moment;
        }
    }
}

int64_t cron_next(const struct cron *cron, const char *zone, int64_t after)
{
    if (cron->at_boot || after >= LIMIT_TIME_MS)
        return NEVER;
    after = MAX(after, 0);
    int64_t next = cron->every ? clock_after(after - after % cron->every, cron->every)
                               : next_moment(cron, zone, after / 1000 + 1) * 1000;
    return next <= LIMIT_TIME_MS ? next : NEVER;
}

/* By halves, because years of times may lie between the two. */
int64_t cron_latest(const struct cron *cron, const char *zone, int64_t after, int64_t until)
{
    int64_t latest = cron_next(cron, zone, after);
    if (latest > until)
        return NEVER;
    while (cron_next(cron, zone, latest) <= until) {
        int64_t middle = latest + (until - latest) / 2, next = cron_next(cron, zone, middle);
        if (next <= until)
            latest = next;
        else
            until = middle;
    }
    return latest;
}
