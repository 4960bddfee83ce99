#include "cli/commands/crontab_line.h"

#include "common/cron.h"
#include "common/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LONGEST_FIELD 1000

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, CRONTAB_BLANKS);
}

static char *trimmed(const char *text, size_t length)
{
    while (length > 0 && isblank((unsigned char)text[length - 1]))
        length--;
    return memory_format("%.*s", (int)length, text);
}

/* Returns the next word as a new string, which is empty at the end of the line. */
static char *take_word(const char **at)
{
    size_t length = strcspn(*at, CRONTAB_BLANKS);
    char *word = trimmed(*at, length);
    *at = skip_blanks(*at + length);
    return word;
}

size_t crontab_name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return isdigit((unsigned char)*text) ? 0 : length;
}

/* cron expands nothing in a value, and drops the blanks at its end even inside quotes. */
static bool read_value(const char *text, struct crontab_line *line, struct error *error)
{
    if (*text != '"' && *text != '\'') {
        line->value = trimmed(text, strlen(text));
        return true;
    }
    const char *end = strchr(text + 1, *text);
    if (!end)
        return error_set(error, ERROR_INVALID, "the value has no closing %c", *text);
    if (*skip_blanks(end + 1))
        return error_set(error, ERROR_INVALID,
                         "cron allows nothing after the closing %c, not even a comment", *text);
    line->value = trimmed(text + 1, (size_t)(end - text - 1));
    return true;
}

static bool read_variable(const char *text, struct crontab_line *line, struct error *error)
{
    line->kind = CRONTAB_VARIABLE;
    size_t length = crontab_name_length(text);
    const char *equals = skip_blanks(text + length);
    if (strncmp(text, "export ", strlen("export ")) == 0 && *equals != '=')
        return error_set(error, ERROR_INVALID, "cron does not take \"export\"; write NAME=value");
    if (length == 0 || *equals != '=')
        return error_set(error, ERROR_INVALID,
                         "this is neither a job, which begins with five time fields or an @ word, "
                         "nor NAME=value, with only letters, digits and _ in the name");
    line->name = trimmed(text, length);
    return read_value(skip_blanks(equals + 1), line, error);
}

/* cron takes a step that is longer than its field's range, and is then due at the first value
 * alone. A step of the range's own length says the same to a schedule. */
static void shorten_steps(char *field, unsigned long longest)
{
    for (char *slash = field; (slash = strchr(slash, '/'));) {
        char *end = ++slash;
        if (!isdigit((unsigned char)*slash) || strtoul(slash, &end, 10) <= longest)
            continue;
        char *step = memory_format("%lu", longest);
        char *after = mempcpy(slash, step, strlen(step));
        memmove(after, end, strlen(end) + 1);
        free(step);
    }
}

static bool is_sunday(const char *value)
{
    return strncasecmp(value, "sun", strlen("sun")) == 0 ||
           (*value == '0' && strtol(value, NULL, 10) == 0);
}

/* Refuses the days of the week that mean one thing to cron and another to a schedule. */
static bool check_weekdays(const char *field, struct error *error)
{
    if (strchr(field, '#'))
        return error_set(error, ERROR_INVALID,
                         "Debian's cron ignores the # in \"%.40s\" and runs the job every week, "
                         "but a schedule obeys it; take it out, or write this service yourself",
                         field);
    for (const char *item = field; *item; item += *item == ',') {
        size_t first = strcspn(item, ",-");
        if (item[first] == '-' && is_sunday(item + first + 1) && !is_sunday(item))
            return error_set(error, ERROR_INVALID,
                             "Debian's cron finds no days in \"%.*s\", because Sunday is 0 there; "
                             "end the range with 7, or take it out",
                             (int)strcspn(item, ","), item);
        item += strcspn(item, ",");
    }
    return true;
}

static bool read_rule(const char **at, struct crontab_line *line, struct error *error)
{
    static const unsigned long ranges[CRON_FIELDS] = {60, 24, 31, 12, 8};
    bool good = true;
    size_t count = **at == '@' ? 1 : CRON_FIELDS;
    for (size_t i = 0; good && i < count && **at; i++) {
        if (strcspn(*at, CRONTAB_BLANKS) > LONGEST_FIELD)
            return error_set(error, ERROR_LIMIT, "a time field is longer than %d bytes",
                             LONGEST_FIELD);
        char *field = take_word(at), *before = line->rule;
        if (i != CRON_DAY) /* There a schedule takes such a step too. */
            shorten_steps(field, ranges[i]);
        good = i != CRON_WEEKDAY || check_weekdays(field, error);
        line->rule = before ? memory_format("%s %s", before, field) : memory_string(field);
        free(before);
        free(field);
    }
    struct error cause;
    return good &&
           (cron_parse(line->rule, &(struct cron){0}, &cause) ||
            error_set(error, ERROR_INVALID, "the rule \"%.80s\": %s", line->rule, cause.message));
}

/* In the input, \% is a percent sign, and any other % ends a line. */
static char *read_input(const char *text)
{
    char *input = memory_zeroed(strlen(text) + sizeof("\n")), *out = input;
    for (; *text; text++) {
        if (text[0] == '\\' && text[1] == '%')
            *out++ = *++text;
        else
            *out++ = (char)(*text == '%' ? '\n' : *text);
    }
    if (out > input && out[-1] != '\n')
        *out = '\n';
    return input;
}

/* In the command, \% is a percent sign and \\ is one backslash. Any other % ends it. */
static void read_command(const char *text, struct crontab_line *line)
{
    char *out = line->command = memory_zeroed(strlen(text) + 1);
    for (; *text && *text != '%'; text++) {
        text += text[0] == '\\' && (text[1] == '%' || text[1] == '\\');
        *out++ = *text;
    }
    while (out > line->command + 1 && isblank((unsigned char)out[-1]) && out[-2] != '\\')
        *--out = '\0';
    if (*text)
        line->input = read_input(text + 1);
}

static bool read_job(const char *text, bool has_user, struct crontab_line *line,
                     struct error *error)
{
    line->kind = CRONTAB_JOB;
    if (!read_rule(&text, line, error))
        return false;
    if (has_user)
        line->user = take_word(&text);
    read_command(text, line);
    return *line->command || error_set(error, ERROR_INVALID, "the job has no command%s",
                                       has_user ? " after its user" : "");
}

bool crontab_line_read(const char *text, bool has_user, struct crontab_line *line,
                       struct error *error)
{
    text = skip_blanks(text);
    *line = (struct crontab_line){.kind = *text == '#' ? CRONTAB_COMMENT : CRONTAB_BLANK};
    if (!*text || *text == '#')
        return true;
    if (isdigit((unsigned char)*text) || *text == '*' || *text == '@')
        return read_job(text, has_user, line, error);
    return read_variable(text, line, error);
}

void crontab_line_clear(struct crontab_line *line)
{
    free(line->name);
    free(line->value);
    free(line->rule);
    free(line->user);
    free(line->command);
    free(line->input);
    *line = (struct crontab_line){0};
}
