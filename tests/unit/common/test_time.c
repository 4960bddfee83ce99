#include "common/backoff.h"
#include "common/clock.h"
#include "common/duration.h"
#include "common/limits.h"
#include "common/memory.h"
#include "common/timestamp.h"

#include <criterion/criterion.h>

struct reading {
    const char *text;
    int64_t ms;
};

struct refusal {
    const char *text, *cause;
};

typedef bool parser(const char *text, int64_t *ms, struct error *error);

static void expect_readings(parser *parse, const struct reading *readings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct error error;
        int64_t ms = -1;
        cr_expect(parse(readings[i].text, &ms, &error), "%s", error.message);
        cr_expect_eq(ms, readings[i].ms, "%s gave %lld", readings[i].text, (long long)ms);
    }
}

static void expect_refusals(parser *parse, const struct refusal *refusals, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct error error = {0};
        int64_t ms = -1;
        cr_expect_not(parse(refusals[i].text, &ms, &error), "%s", refusals[i].text);
        cr_expect(strstr(error.message, refusals[i].cause), "%s", error.message);
        cr_expect_eq(ms, -1);
    }
}

Test(duration, is_read_as_people_write_it)
{
    const struct reading readings[] = {
        {"0", 0},
        {"250ms", 250},
        {"30", 30000},
        {"0.1", 100},
        {".5s", 500},
        {"90 min", 5400000},
        {"1.5h", 5400000},
        {"1h30m", 5400000},
        {"1H 30MIN", 5400000},
        {" 3 Days\r\n", 259200000},
        {"2w", 1209600000},
        {"0.0001s", 1},
        {"1.1h", 3960000},
        {"109500d", 9460800000000},
        {"never", NEVER},
        {"Forever ", NEVER},
    };
    expect_readings(duration_parse, readings, COUNT_OF(readings));
}

Test(duration, that_is_ambiguous_or_too_long_is_refused_with_the_cause)
{
    const struct refusal refusals[] = {
        {"", "like 250ms"},          {"h", "like 250ms"},
        {"1h30", "like 250ms"},      {"1,5h", "like 250ms"},
        {"1:30", "like 250ms"},      {"1 2", "like 250ms"},
        {"1.2.3s", "like 250ms"},    {"never mind", "like 250ms"},
        {"-5s", "negative"},         {"1e3", "unknown unit"},
        {"1M", "minutes or months"}, {"2 months", "vary in length"},
        {"1y", "vary in length"},    {"99999999999999999999999w", "9999"},
        {"400000w 400000w", "9999"},
    };
    expect_refusals(duration_parse, refusals, COUNT_OF(refusals));
}

Test(duration, is_written_in_its_two_largest_units)
{
    const struct reading readings[] = {
        {"0s", 0},          {"999ms", 999},      {"1s500ms", 1500}, {"1m", 60001},
        {"1h30m", 5415000}, {"30d", 2592000000}, {"never", NEVER},
    };
    char text[DURATION_TEXT_SIZE];
    for (size_t i = 0; i < COUNT_OF(readings); i++)
        cr_expect_str_eq(duration_format(readings[i].ms, text), readings[i].text);
}

static void in_central_europe(void)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
}

TestSuite(timestamp, .init = in_central_europe);

Test(timestamp, is_read_with_its_offset_or_in_local_time)
{
    const struct reading readings[] = {
        {"2030-01-31T09:00:00Z", 1896080400000},
        {"2030-01-31t09:00:00.123999z", 1896080400123},
        {"2030-01-31T10:00:00+01:00", 1896080400000},
        {"2030-01-31 03:30:00 -0530", 1896080400000},
        {"2030-01-31 09:00 UTC\n", 1896080400000},
        {"2030-01-31 10:00", 1896080400000},
        {"2030-03-31 01:59:59", 1901149199000},
        {"2030-03-31 03:00", 1901149200000},
        {"2028-02-29T00:00:00Z", 1835395200000},
        {"9999-12-31T23:59:59.999Z", LIMIT_TIME_MS},
    };
    expect_readings(timestamp_parse, readings, COUNT_OF(readings));
}

Test(timestamp, that_names_no_single_moment_is_refused_with_the_cause)
{
    const struct refusal refusals[] = {
        {"", "write it like"},
        {"tomorrow", "write it like"},
        {"01/02/2030 09:00", "write it like"},
        {"2030-01-31", "write it like"},
        {"2030-02-29 09:00", "write it like"},
        {"2030-00-10 09:00", "write it like"},
        {"2030-01-31 24:00", "write it like"},
        {"2030-01-31 09:00 PM", "write it like"},
        {"2030-01-31T09:00:00Zulu", "write it like"},
        {"2030-03-31 02:30", "skipped"},
        {"2030-10-27 02:30", "twice"},
        {"1969-12-31T23:59:59Z", "1970 to 9999"},
        {"9999-12-31T23:59:59-01:00", "1970 to 9999"},
    };
    expect_refusals(timestamp_parse, refusals, COUNT_OF(refusals));
}

Test(timestamp, is_written_in_utc)
{
    char text[TIMESTAMP_TEXT_SIZE];
    cr_expect_str_eq(timestamp_format(1896080400007, text), "2030-01-31T09:00:00.007Z");
    cr_expect(json_is_null(timestamp_json(NEVER)));
}

Test(clock, a_deadline_that_does_not_fit_is_never)
{
    cr_expect_eq(clock_after(5, 7), 12);
    cr_expect_eq(clock_after(NEVER, -1), NEVER);
    cr_expect_eq(clock_after(-1, NEVER), NEVER);
    cr_expect_eq(clock_after(NEVER - 1, 2), NEVER);
}

Test(backoff, doubles_up_to_the_longest_wait)
{
    cr_expect_eq(backoff_delay(1000, 300000, 1, 0), 1000);
    cr_expect_eq(backoff_delay(1000, 300000, 4, 0), 8000);
    cr_expect_eq(backoff_delay(1000, 300000, INT64_MAX, 0), 300000);
    cr_expect_eq(backoff_delay(1000, NEVER, 200, 0), NEVER);
    cr_expect_eq(backoff_delay(0, 300000, INT64_MAX, 9), 0);
}

Test(backoff, jitter_takes_off_at_most_a_fifth)
{
    int64_t shortest = NEVER;
    for (uint64_t random = 0; random < 1000; random++) {
        int64_t delay = backoff_delay(1000, 1000, 1, random);
        shortest = delay < shortest ? delay : shortest;
    }
    cr_expect_eq(shortest, 800);
}
