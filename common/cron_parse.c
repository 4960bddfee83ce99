/* Reads the text of a cron rule. */
#include "common/clock.h"
#include "common/cron.h"
#include "common/duration.h"
#include "common/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SPACE " \t\r\n"
#define EVERY "@every"
#define REBOOT "@reboot"

enum {
    SHORT_NAME = 3,
    SUNDAY_LAST = 7,
    MOST_TURNS = 5,
    FEBRUARY = 2,
    PAST_ANY_VALUE = 1000,
};

static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                     "june",     "july",     "august", "september", "october",
                                     "november", "december", NULL};
static const char *const weekdays[] = {"sunday",   "monday", "tuesday",  "wednesday",
                                       "thursday", "friday", "saturday", NULL};

static const struct field {
    const char *title;
    int least, most;
    const char *const *names; /* from `least` on */
    const char *extras;       /* the forms that only the two day fields take */
} fields[CRON_FIELDS] = {
    [CRON_MINUTE] = {"minute", 0, 59},
    [CRON_HOUR] = {"hour", 0, 23},
    [CRON_DAY] = {"day of the month", 1, 31, NULL, ", or L or ?"},
    [CRON_MONTH] = {"month", 1, 12, months},
    [CRON_WEEKDAY] = {"day of the week", 0, SUNDAY_LAST, weekdays,
                      ", or such as 5L or mon#2, or ?"},
};

static const struct {
    const char *name, *rule;
} shorthands[] = {
    {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"}, {REBOOT, REBOOT},
};

static bool take(const char **at, char wanted)
{
    bool found = **at == wanted;
    *at += found;
    return found;
}

static bool take_number(const char **at, int *number)
{
    const char *first = *at;
    for (*number = 0; isdigit((unsigned char)**at) && *number < PAST_ANY_VALUE; ++*at)
        *number = *number * 10 + (**at - '0');
    return *at > first;
}

static bool take_value(const char **at, const struct field *field, int *value)
{
    size_t length = 0;
    while (isalpha((unsigned char)(*at)[length]))
        length++;
    for (int i = 0; field->names && length >= SHORT_NAME && field->names[i]; i++)
        if (strncasecmp(*at, field->names[i], length) == 0) {
            *at += length;
            *value = field->least + i;
            return true;
        }
    return take_number(at, value) && *value >= field->least && *value <= field->most;
}

static bool refuse_item(const char *item, const struct field *field, struct error *error)
{
    return error_set(error, ERROR_INVALID,
                     "the %s cannot be \"%.40s\": it takes *, %d to %d%s, and lists, ranges and "
                     "steps of those%s",
                     field->title, item, field->least, field->most, field->names ? " or names" : "",
                     field->extras ?: "");
}

static bool read_item(const char *item, const struct field *field, uint64_t *values,
                      struct error *error)
{
    const char *at = item;
    int first = field->least, last = field->most, step = 1;
    if (!take(&at, '*') && !(field->extras && take(&at, '?'))) {
        if (!take_value(&at, field, &first))
            return refuse_item(item, field, error);
        last = *at == '/' ? field->most : first;
        if (take(&at, '-') && !take_value(&at, field, &last))
            return refuse_item(item, field, error);
    }
    if ((take(&at, '/') && !take_number(&at, &step)) || step == 0 || *at)
        return refuse_item(item, field, error);
    if (field->names == weekdays && last == 0 && first > 0)
        last = SUNDAY_LAST;
    if (first > last)
        return error_set(error, ERROR_INVALID, "the %s \"%.40s\" runs backwards; write %d-%d,%d-%d",
                         field->title, item, first, field->most, field->least, last);
    /* In the days, crontabs use a long step to get a field that opens with a star. */
    if (!field->extras && step > field->most - field->least + 1)
        return error_set(error, ERROR_INVALID,
                         "the step in \"%.40s\" is longer than the %s's range; use \"@every D\"",
                         item, field->title);
    for (int value = first; value <= last; value += step)
        *values |= UINT64_C(1) << value;
    return true;
}

/* Reads an item that names a day by its place in the month: L, 5L or mon#2. It returns false if the
 * item is none of these. */
static bool read_place(const char *item, enum cron_field field, struct cron *cron)
{
    if (field == CRON_DAY && strcasecmp(item, "L") == 0) {
        cron->values[CRON_DAY] |= UINT64_C(1) << CRON_LAST;
        return true;
    }
    if (field != CRON_WEEKDAY)
        return false;
    const char *mark = item + strcspn(item, "#Ll");
    char *name = memory_format("%.*s", (int)(mark - item), item);
    const char *at = name;
    int weekday = 0, turn = CRON_LAST;
    bool good = take_value(&at, &fields[CRON_WEEKDAY], &weekday) && !*at;
    free(name);
    if (take(&mark, '#'))
        good = good && take_number(&mark, &turn) && turn >= 1 && turn <= MOST_TURNS && !*mark;
    else
        good = good && strcasecmp(mark, "L") == 0;
    if (good)
        cron->turns[weekday % CRON_WEEK] |= 1 << turn;
    return good;
}

static bool has_a_day_in(const struct cron *cron, int month, int length)
{
    for (int day = 1; day <= length; day++)
        for (int weekday = 0; weekday < CRON_WEEK; weekday++)
            if (cron_has_day(cron, month, length, day, weekday))
                return true;
    return false;
}

/* Every date falls on every weekday in some year. */
static bool has_a_date(const struct cron *cron)
{
    static const int shortest[] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    for (int month = 1; month < (int)COUNT_OF(shortest); month++)
        if (has_a_day_in(cron, month, shortest[month]))
            return true;
    return has_a_day_in(cron, FEBRUARY, shortest[FEBRUARY] + 1);
}

/* Cuts `text` up. */
static bool read_fields(char *text, struct cron *cron, struct error *error)
{
    char *words[CRON_FIELDS], *rest = NULL;
    size_t count = 0;
    for (char *word = strtok_r(text, SPACE, &rest); word; word = strtok_r(NULL, SPACE, &rest))
        if (count++ < CRON_FIELDS)
            words[count - 1] = word;
    if (count != CRON_FIELDS)
        return error_set(error, ERROR_INVALID,
                         "needs 5 fields (minute, hour, day of the month, month, day of the week), "
                         "such as \"30 2 * * mon-fri\", and has %zu",
                         count);
    for (size_t i = 0; i < CRON_FIELDS; i++) {
        cron->starred[i] = *words[i] == '*' || *words[i] == '?';
        for (const char *item; (item = strsep(&words[i], ","));)
            if (!read_place(item, i, cron) && !read_item(item, &fields[i], &cron->values[i], error))
                return false;
    }
    uint64_t *days = &cron->values[CRON_WEEKDAY];
    *days = (*days | *days >> SUNDAY_LAST) & ~(UINT64_C(1) << SUNDAY_LAST);
    return has_a_date(cron) ||
           error_set(error, ERROR_INVALID, "is never due: none of its months has such a day");
}

static bool read_every(const char *text, struct cron *cron, struct error *error)
{
    if (!duration_parse(text + strspn(text, SPACE), &cron->every, error))
        return false;
    return (cron->every != NEVER && cron->every > 0 && cron->every % 1000 == 0) ||
           error_set(error, ERROR_INVALID, EVERY " takes a whole number of seconds, from 1s");
}

static const char *expand(const char *text)
{
    size_t length = strcspn(text, SPACE);
    bool alone = text[length + strspn(text + length, SPACE)] == '\0';
    for (size_t i = 0; alone && i < COUNT_OF(shorthands); i++)
        if (strlen(shorthands[i].name) == length &&
            strncasecmp(text, shorthands[i].name, length) == 0)
            return shorthands[i].rule;
    return text;
}

bool cron_parse(const char *text, struct cron *cron, struct error *error)
{
    *cron = (struct cron){0};
    text = expand(text + strspn(text, SPACE));
    cron->at_boot = strcmp(text, REBOOT) == 0;
    if (cron->at_boot)
        return true;
    if (strncasecmp(text, EVERY, strlen(EVERY)) == 0)
        return read_every(text + strlen(EVERY), cron, error);
    if (*text == '@')
        return error_set(error, ERROR_INVALID,
                         "\"%.40s\" is not @hourly, @daily, @midnight, @weekly, @monthly, @yearly, "
                         "@annually, @reboot or \"@every D\"",
                         text);
    char *copy = memory_string(text);
    bool good = read_fields(copy, cron, error);
    free(copy);
    return good;
}
