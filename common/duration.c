#include "common/duration.h"

#include "common/clock.h"
#include "common/limits.h"
#include "common/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define SPACE " \t\r\n"

enum {
    SECOND = 1000,
    MINUTE = 60 * SECOND,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    WEEK = 7 * DAY
};

static const int64_t FRACTION_SCALE = 1000000000;

/* Largest first. The first spelling is the one that is written. */
static const struct unit {
    int64_t ms;
    const char *spellings[6];
} units[] = {
    {WEEK, {"w", "wk", "wks", "week", "weeks"}},
    {DAY, {"d", "day", "days"}},
    {HOUR, {"h", "hr", "hrs", "hour", "hours"}},
    {MINUTE, {"m", "min", "mins", "minute", "minutes"}},
    {SECOND, {"s", "sec", "secs", "second", "seconds"}},
    {1, {"ms", "msec", "msecs", "millisecond", "milliseconds"}},
};

/* Months and years have no fixed length, and "M" is a month to some and a minute to others. */
static const char *const calendar_units[] = {"mo", "month", "months", "y",
                                             "yr", "year",  "years",  NULL};
static const char *const endless[] = {"never", "forever", NULL};

/* A number and its unit, such as "1.5 h". */
struct term {
    int64_t whole;    /* stops growing once it is past every limit */
    int64_t fraction; /* in parts of FRACTION_SCALE */
    const char *unit;
    size_t unit_length;
};

static bool is_one_of(const char *word, size_t length, const char *const *spellings)
{
    for (; *spellings; spellings++)
        if (strlen(*spellings) == length && strncasecmp(word, *spellings, length) == 0)
            return true;
    return false;
}

static const char *skip_space(const char *at)
{
    return at + strspn(at, SPACE);
}

static size_t word_length(const char *at)
{
    size_t length = 0;
    while (isalpha((unsigned char)at[length]))
        length++;
    return length;
}

/* Returns what follows the term, or NULL if there is no number. */
static const char *read_term(const char *at, struct term *term)
{
    *term = (struct term){0};
    if (!isdigit((unsigned char)at[*at == '.']))
        return NULL;
    for (; isdigit((unsigned char)*at); at++)
        if (term->whole <= LIMIT_TIME_MS)
            term->whole = term->whole * 10 + (*at - '0');
    if (*at == '.')
        for (int64_t place = FRACTION_SCALE / 10; isdigit((unsigned char)*++at); place /= 10)
            term->fraction += (*at - '0') * place;
    term->unit = skip_space(at);
    term->unit_length = word_length(term->unit);
    return skip_space(term->unit + term->unit_length);
}

static int64_t unit_ms(const struct term *term)
{
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (is_one_of(term->unit, term->unit_length, units[i].spellings))
            return units[i].ms;
    return 0;
}

static bool refuse(const char *text, const char *why, struct error *error)
{
    return error_set(error, ERROR_INVALID,
                     "\"%.80s\" is not a duration%s; write it like 250ms, 30s, 90 min, 1.5h, "
                     "1h30m or 3 days",
                     text, why);
}

bool duration_parse(const char *text, int64_t *ms, struct error *error)
{
    const char *first = skip_space(text);
    size_t length = word_length(first);
    if (is_one_of(first, length, endless) && !*skip_space(first + length)) {
        *ms = NEVER;
        return true;
    }

    int64_t total = 0;
    const char *at = first;
    do {
        struct term term;
        const char *next = read_term(at, &term);
        if (!next)
            return refuse(text, *first == '-' ? ": it is negative" : "", error);
        if (is_one_of(term.unit, term.unit_length, calendar_units))
            return refuse(text, ": months and years vary in length", error);
        if (term.unit_length == 1 && *term.unit == 'M')
            return refuse(text, ": M could be minutes or months", error);
        bool bare = at == first && term.unit_length == 0 && !*next;
        int64_t unit = bare ? SECOND : unit_ms(&term);
        if (unit == 0)
            return refuse(text, term.unit_length ? ": unknown unit" : "", error);

        /* Rounded up, so that a wait is never shorter than asked. */
        total += (term.fraction * unit + FRACTION_SCALE - 1) / FRACTION_SCALE;
        if (total > LIMIT_TIME_MS || term.whole > (LIMIT_TIME_MS - total) / unit)
            return error_set(error, ERROR_LIMIT,
                             "the duration \"%.80s\" would end after the year 9999", text);
        total += term.whole * unit;
        at = next;
    } while (*at);
    *ms = total;
    return true;
}

char *duration_format(int64_t ms, char text[DURATION_TEXT_SIZE])
{
    if (ms == NEVER || ms <= 0) {
        snprintf(text, DURATION_TEXT_SIZE, "%s", ms == NEVER ? endless[0] : "0s");
        return text;
    }
    const struct unit *unit = units;
    while (unit->ms > ms || unit->ms > DAY)
        unit++;
    int length =
        snprintf(text, DURATION_TEXT_SIZE, "%" PRId64 "%s", ms / unit->ms, unit->spellings[0]);
    int64_t rest = ms % unit->ms;
    if (rest > 0 && rest >= unit[1].ms)
        snprintf(text + length, DURATION_TEXT_SIZE - (size_t)length, "%" PRId64 "%s",
                 rest / unit[1].ms, unit[1].spellings[0]);
    return text;
}
