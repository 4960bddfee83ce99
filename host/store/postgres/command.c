#include "host/store/postgres/command.h"

#include "common/memory.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static bool opens_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static enum type element_type(const char *cast)
{
    if (opens_with(cast, "::bigint[]"))
        return TYPE_BIGINT;
    if (opens_with(cast, "::text[]"))
        return TYPE_TEXT;
    return opens_with(cast, "::bytea[]") ? TYPE_BYTEA : TYPE_INFERRED;
}

/* Notes the parameter whose ? is just before `*text`, and moves past its number if it has one. */
static int take_parameter(struct command *command, const char **text)
{
    char *end = (char *)*text;
    int number =
        isdigit((unsigned char)*end) ? (int)strtol(end, &end, 10) : command->parameters + 1;
    assert(number >= 1 && number <= MOST_PARAMETERS);
    command->parameters = MAX(number, command->parameters);
    command->types[number - 1] = TYPE_INFERRED;
    if (element_type(end) != TYPE_INFERRED)
        command->elements[number - 1] = element_type(end);
    *text = end;
    return number;
}

struct command *command_new(const char *text)
{
    struct command *command = memory_zeroed(sizeof *command);
    command->impatient = strstr(text, "NOWAIT") != NULL;
    for (int i = 0; i < MOST_PARAMETERS; i++)
        command->types[i] = TYPE_TEXT;
    /* Only a bare ? grows, and each of those is another parameter. */
    char *end = command->text = memory_zeroed(strlen(text) + MOST_PARAMETERS * sizeof "$999");
    while (*text) {
        char next = *text++;
        if (next == '?')
            end += sprintf(end, "$%d", take_parameter(command, &text));
        else
            *end++ = next;
    }
    return command;
}

void command_free(void *command)
{
    if (command)
        free(((struct command *)command)->text);
    free(command);
}
