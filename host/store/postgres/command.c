#include "host/store/postgres/command.h"

#include "common/memory.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static bool opens_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Each of these has a bit. All other names share one, and so are kept in step more than they need
 * be. */
static table_set table_bit(const char *name, size_t length)
{
    static const char *const tables[] = {
        "addresses",  "owners",      "machines", "instances", "inputs",    "results",
        "records",    "variables",   "mail",     "calls",     "labels",    "keys",
        "dedupes",    "events",      "logs",     "folders",   "pins",      "caps",
        "beginnings", "former_keys", "undone",   "alarms",    "schedules", "firings",
    };
    size_t i = 0;
    while (i < COUNT_OF(tables) && !(opens_with(name, tables[i]) && strlen(tables[i]) == length))
        i++;
    return (table_set)1 << i;
}

table_set command_tables(const char *text)
{
    static const char *const before[] = {"FROM ", "JOIN ", "INTO ", "UPDATE "};
    table_set tables = 0;
    for (size_t i = 0; i < COUNT_OF(before); i++)
        for (const char *name = text; (name = strstr(name, before[i]));) {
            name += strlen(before[i]);
            size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz_");
            if (length > 0 && name[length] != '(')
                tables |= table_bit(name, length);
        }
    return tables;
}

static enum type element_type(const char *cast)
{
    if (opens_with(cast, "::bigint[]"))
        return TYPE_BIGINT;
    if (opens_with(cast, "::text[]"))
        return TYPE_TEXT;
    return opens_with(cast, "::bytea[]") ? TYPE_BYTEA : TYPE_INFERRED;
}

struct command *command_new(const char *text)
{
    struct command *command = memory_zeroed(sizeof *command);
    command->text = memory_string(text);
    for (int i = 0; i < MOST_PARAMETERS; i++)
        command->types[i] = TYPE_TEXT;
    for (char *mark = command->text; (mark = strchr(mark, '?'));) {
        *mark = '$';
        int number = (int)strtol(mark + 1, &mark, 10);
        assert(number >= 1 && number <= MOST_PARAMETERS);
        command->parameters = number > command->parameters ? number : command->parameters;
        command->types[number - 1] = TYPE_INFERRED;
        if (element_type(mark) != TYPE_INFERRED)
            command->elements[number - 1] = element_type(mark);
    }
    command->tables = command_tables(text) ? command_tables(text) : EVERY_TABLE;
    command->writes =
        opens_with(text, "INSERT") || opens_with(text, "UPDATE") || opens_with(text, "DELETE");
    command->impatient = strstr(text, "NOWAIT") != NULL;
    return command;
}

void command_free(void *command)
{
    if (command)
        free(((struct command *)command)->text);
    free(command);
}
