#include "common/clock.h"
#include "common/cron.h"
#include "common/limits.h"
#include "common/memory.h"
#include "common/timestamp.h"
#include "common/zone.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <time.h>

#define MINUTE INT64_C(60)
#define DAY (1440 * MINUTE)

static int64_t at(const char *text)
{
    int64_t ms;
    struct error error;
    cr_assert(timestamp_parse(text, &ms, &error), "%s", error.message);
    return ms;
}

static struct cron parsed(const char *text)
{
    struct cron cron;
    struct error error;
    cr_assert(cron_parse(text, &cron, &error), "%s: %s", text, error.message);
    return cron;
}

/* `times` are in UTC, to the minute, with commas between them. The first is where to begin. */
static void expect_times(const char *rule, const char *zone, const char *times)
{
    struct cron cron = parsed(rule);
    char text[TIMESTAMP_TEXT_SIZE];
    for (int64_t time = 0;; times += strlen("2030-01-01 00:00, ")) {
        snprintf(text, sizeof(text), "%.16sZ", times);
        int64_t wanted = at(text);
        time = time ? cron_next(&cron, zone, time) : wanted;
        cr_assert_eq(time, wanted, "%s: %s, not %.16s", rule, timestamp_format(time, text), times);
        if (!strchr(times, ','))
            return;
    }
}

Test(cron, takes_lists_ranges_steps_and_names)
{
    expect_times("*/20 9-10 * * *", "UTC", "2030-01-01 10:20, 2030-01-01 10:40, 2030-01-02 09:00");
    expect_times("5/30 0 1 Jan,JULY *", "UTC",
                 "2030-01-01 00:05, 2030-01-01 00:35, 2030-07-01 00:05");
    expect_times(" 00\t08  * * mon-fri\r\n", "UTC",
                 "2030-01-03 08:00, 2030-01-04 08:00, 2030-01-07 08:00");
    expect_times("0 0 31 * *", "UTC", "2030-01-31 00:00, 2030-03-31 00:00, 2030-05-31 00:00");
    expect_times("0 0 29 feb *", "UTC", "2096-02-29 00:00, 2104-02-29 00:00");
    expect_times("@Weekly ", "Asia/Kathmandu", "2030-01-01 00:00, 2030-01-05 18:15");
    expect_times("@every 90m", "Asia/Tokyo",
                 "2030-01-01 00:10, 2030-01-01 01:30, 2030-01-01 03:00");
}

Test(cron, sunday_is_0_or_7)
{
    const char *const rules[] = {"0 0 * * 6,0", "0 0 * * 6-7", "0 0 * * sat-sun"};
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        expect_times(rules[i], "UTC",
                     "2030-01-01 00:00, 2030-01-05 00:00, 2030-01-06 00:00, 2030-01-12 00:00");
}

Test(cron, either_day_field_matches_unless_one_opens_with_a_star)
{
    expect_times("0 0 13 * fri", "UTC", "2030-01-05 00:00, 2030-01-11 00:00, 2030-01-13 00:00");
    expect_times("0 0 */2 * fri", "UTC", "2030-01-01 00:00, 2030-01-11 00:00, 2030-01-25 00:00");
}

Test(cron, takes_a_day_by_its_place_in_the_month)
{
    expect_times("0 0 L * ?", "UTC", "2032-01-01 00:00, 2032-01-31 00:00, 2032-02-29 00:00");
    expect_times("0 0 15,l feb *", "UTC", "2100-01-01 00:00, 2100-02-15 00:00, 2100-02-28 00:00");
    expect_times("0 0 ? * 5L", "UTC", "2030-01-01 00:00, 2030-01-25 00:00, 2030-02-22 00:00");
    expect_times("0 0 * * mon#2,sunL", "UTC",
                 "2030-01-01 00:00, 2030-01-14 00:00, 2030-01-27 00:00, 2030-02-11 00:00");
    expect_times("0 0 * feb 7#5", "UTC", "2030-01-01 00:00, 2032-02-29 00:00, 2060-02-29 00:00");
    expect_times("0 9 */40,1-7 * mon", "UTC",
                 "2030-01-01 00:00, 2030-01-07 09:00, 2030-02-04 09:00");
}

Test(cron, a_boot_has_no_time)
{
    struct cron cron = parsed(" @Reboot\n");
    cr_expect(cron.at_boot);
    cr_expect_eq(cron_next(&cron, "UTC", 0), NEVER);
}

Test(cron, half_past_two_comes_once_on_both_days_that_the_clocks_change)
{
    expect_times("30 2 * * *", "Europe/Berlin",
                 "2030-03-30 01:30, 2030-03-31 01:00, 2030-04-01 00:30");
    expect_times("30 2 * * *", "Europe/Berlin",
                 "2030-10-26 00:30, 2030-10-27 00:30, 2030-10-28 01:30");
    expect_times("30 2 * * *", "Europe/Berlin", "2030-10-27 01:10, 2030-10-28 01:30");
}

Test(cron, an_hourly_rule_stays_hourly_when_the_clocks_change)
{
    expect_times("30 * * * *", "Europe/Berlin", "2030-03-31 00:30, 2030-03-31 01:30");
    expect_times("30 * * * *", "Europe/Berlin",
                 "2030-10-27 00:30, 2030-10-27 01:30, 2030-10-27 02:30");
}

Test(cron, ends_with_the_year_9999)
{
    struct cron cron = parsed("@yearly");
    cr_expect_eq(cron_next(&cron, "UTC", at("9999-01-01 00:00Z")), NEVER);
    cr_expect_eq(cron_next(&cron, "UTC", NEVER), NEVER);
}

Test(cron, finds_the_latest_of_decades_of_minutes)
{
    struct cron cron = parsed("* * * * *");
    int64_t minute = at("2030-06-01 12:00Z");
    cr_expect_eq(cron_latest(&cron, "Europe/Berlin", 0, minute + 59999), minute);
    cr_expect_eq(cron_latest(&cron, "Europe/Berlin", minute, minute + 59999), NEVER);
}

Test(cron, a_bad_rule_is_refused_with_the_cause)
{
    const char *const cases[][2] = {
        {"", "has 0"},
        {"0 30 2 * * *", "has 6"},
        {"60 * * * *", "the minute cannot be \"60\""},
        {"0 0 0 * *", "1 to 31"},
        {"0 0 LW * *", "day of the month"},
        {"0 0 * * mo", "day of the week"},
        {"0 0 * * 1#6", "day of the week"},
        {"0 0 * * L", "day of the week"},
        {"? 0 * * *", "the minute"},
        {"0 0 */40 * mon#2", "never due"},
        {"1,,2 * * * *", "the minute"},
        {"*/0 * * * *", "the minute"},
        {"99999999999999999999 * * * *", "the minute"},
        {"*/90 * * * *", "@every"},
        {"0 22-2 * * *", "write 22-23,0-2"},
        {"0 0 30 feb *", "never due"},
        {"@boot", "@reboot"},
        {"@daily 5", "@daily"},
        {"@every 1500ms", "whole number of seconds"},
        {"@every never", "whole number of seconds"},
        {"@every 0", "from 1s"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error = {0};
        cr_expect_not(cron_parse(cases[i][0], &(struct cron){0}, &error), "%s", cases[i][0]);
        cr_expect(strstr(error.message, cases[i][1]), "%s: %s", cases[i][0], error.message);
    }
}

Test(cron, only_a_zone_of_the_database_is_taken)
{
    struct error error;
    cr_expect(zone_check("America/Argentina/Salta", &error));
    const char *const bad[] = {"",      "Europe",          "Europe/Berlni",
                               "UTC+2", "../zoneinfo/UTC", "/etc/localtime"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect_not(zone_check(bad[i], &error), "%s", bad[i]);
}

/* The property test. Random rules are held to a model that watches the clock minute by minute. */

struct model {
    char text[200];
    bool values[CRON_FIELDS][60], starred[CRON_FIELDS];
};

static int roll(unsigned *seed, int least, int most)
{
    return least + rand_r(seed) / 7 % (most - least + 1);
}

static void add_field(struct model *model, enum cron_field field, unsigned *seed)
{
    static const int bounds[CRON_FIELDS][2] = {{0, 59}, {0, 23}, {1, 31}, {1, 12}, {0, 7}};
    int least = bounds[field][0], most = bounds[field][1];
    model->starred[field] = roll(seed, 0, 9) < (field >= CRON_DAY ? 8 : 3);
    for (int items = model->starred[field] ? 1 : roll(seed, 1, 3); items > 0; items--) {
        int first = least, last = most, step = roll(seed, 0, 3) ? 1 : roll(seed, 2, 7);
        size_t used = strlen(model->text);
        if (model->starred[field]) {
            snprintf(model->text + used, sizeof(model->text) - used, "*/%d ", step);
        } else {
            /* The small hours are when clocks change. */
            first = roll(seed, least, field == CRON_HOUR ? 3 : most);
            last = roll(seed, 0, 1) ? first : roll(seed, first, most);
            snprintf(model->text + used, sizeof(model->text) - used, "%d-%d/%d%c", first, last,
                     step, items > 1 ? ',' : ' ');
        }
        for (int value = first; value <= last; value += step)
            model->values[field][field == CRON_WEEKDAY ? value % 7 : value] = true;
    }
}

static bool shows(const struct model *model, time_t face)
{
    struct tm date;
    gmtime_r(&face, &date);
    bool day = model->values[CRON_DAY][date.tm_mday];
    bool weekday = model->values[CRON_WEEKDAY][date.tm_wday];
    return model->values[CRON_MINUTE][date.tm_min] && model->values[CRON_HOUR][date.tm_hour] &&
           model->values[CRON_MONTH][date.tm_mon + 1] &&
           (model->starred[CRON_DAY] || model->starred[CRON_WEEKDAY] ? day && weekday
                                                                     : day || weekday);
}

/* Returns how often the rule was due in the three days from `begin`. */
static int compare(const struct model *model, const struct cron *cron, const char *zone,
                   int64_t begin)
{
    bool fixed = !model->starred[CRON_MINUTE] && !model->starred[CRON_HOUR];
    int64_t highest = begin + zone_offset(zone, begin), last = NEVER;
    int64_t next = cron_next(cron, zone, begin * 1000), end = begin + 3 * DAY;
    int count = 0;
    for (int64_t moment = begin + MINUTE; moment <= end; moment += MINUTE) {
        int64_t face = moment + zone_offset(zone, moment);
        bool due = !fixed && shows(model, face);
        while (fixed && highest < face)
            due |= shows(model, highest += MINUTE);
        if (due != (next == moment * 1000))
            cr_assert_fail("\"%s\" in %s at %lld", model->text, zone, (long long)moment);
        if (due) {
            last = next;
            next = cron_next(cron, zone, next);
            count++;
        }
    }
    cr_assert_eq(cron_latest(cron, zone, begin * 1000, end * 1000), last, "%s", model->text);
    return count;
}

Test(cron, random_rules_agree_with_a_clock_watcher_across_changes_of_the_clocks)
{
    const char *const changes[][2] = {
        {"Europe/Berlin", "2024-03-30 00:00Z"},       {"Europe/Berlin", "2024-10-26 00:00Z"},
        {"America/Havana", "2024-03-09 00:00Z"},      {"America/Havana", "2024-11-02 00:00Z"},
        {"Australia/Lord_Howe", "2024-04-05 00:00Z"}, {"Australia/Lord_Howe", "2024-10-04 00:00Z"},
        {"Antarctica/Troll", "2024-10-26 00:00Z"},    {"Pacific/Apia", "2011-12-29 00:00Z"},
        {"Asia/Kolkata", "2024-02-28 00:00Z"},
    };
    int due = 0;
    for (unsigned round = 1; round <= 270; round++) {
        unsigned seed = round;
        struct model model = {0};
        for (enum cron_field field = 0; field < CRON_FIELDS; field++)
            add_field(&model, field, &seed);
        struct cron cron;
        struct error error;
        const char *const *change = changes[round % COUNT_OF(changes)];
        if (cron_parse(model.text, &cron, &error))
            due += compare(&model, &cron, change[0], at(change[1]) / 1000) > 0;
        else
            cr_assert(strstr(error.message, "never due"), "%s: %s", model.text, error.message);
    }
    /* Each C library has its own rand_r(), so the count varies. */
    cr_expect_gt(due, 100);
}
