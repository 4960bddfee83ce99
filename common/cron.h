/* When a schedule is due: crontab's five fields, its @ names, or "@every D". */
#pragma once

#include "common/error.h"

#include <stdint.h>

enum cron_field {
    CRON_MINUTE,
    CRON_HOUR,
    CRON_DAY,
    CRON_MONTH,
    CRON_WEEKDAY, /* 0 is Sunday */
    CRON_FIELDS,
};

enum {
    CRON_WEEK = 7,
    CRON_LAST = 0, /* the bit for the last day of a month, or for the last of a weekday in it */
};

struct cron {
    bool at_boot;                 /* it is "@reboot", which has no times; the rest is unused */
    int64_t every;                /* in ms; unless it is 0, the rest is unused */
    uint64_t values[CRON_FIELDS]; /* a bit for each */
    bool starred[CRON_FIELDS];    /* the field opens with a star */
    uint8_t turns[CRON_WEEK];     /* for each weekday, bit N is set for its Nth turn in a month */
};

/* Refuses one that would never be due. */
bool cron_parse(const char *text, struct cron *cron, struct error *error);

/* Whether the rule matches this day of a month, which is from 1 and has `length` days. */
bool cron_has_day(const struct cron *cron, int month, int length, int day, int weekday);

/* Whether its times depend on a zone. */
bool cron_is_local(const struct cron *cron);

/* The first time later than `after`, or NEVER past the year 9999. `zone` is as in zone.h.
 *
 * When the clocks change, a rule with a star in its minute or hour goes by what they show. Any
 * other is due once for a time that they repeat, and as they jump for a time that they skip. */
int64_t cron_next(const struct cron *cron, const char *zone, int64_t after);

/* The last time later than `after` and not later than `until`, or NEVER. */
int64_t cron_latest(const struct cron *cron, const char *zone, int64_t after, int64_t until);
