#include "cli/commands/crontab_service.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

#define RETENTION "30d"
#define WIDTH 100
#define INDENT "      "

/* A new string in the config's quotes. What a terminal must not see is escaped as \xNN, which the
 * config reads as that byte. */
static char *quoted(const char *text)
{
    char *copy = memory_zeroed(4 * strlen(text) + sizeof("\"\"")), *out = copy;
    *out++ = '"';
    while (*text) {
        size_t length = strcspn(text, "\"\\\n\t");
        char *shown = text_printable(text, length);
        out = stpcpy(out, shown);
        free(shown);
        text += length;
        if (!*text)
            break;
        *out++ = '\\';
        *out++ = (char)(*text == '\n' ? 'n' : *text == '\t' ? 't' : *text);
        text++;
    }
    *out = '"';
    return copy;
}

static void write_key(FILE *out, const char *before, const char *key, const char *value)
{
    char *text = quoted(value);
    fprintf(out, "%s%s = %s;", before, key, text);
    free(text);
}

static void write_environment(FILE *out, json_t *environment)
{
    static const char opening[] = INDENT "environment = [";
    fprintf(out, "\n%s", opening);
    size_t column = strlen(opening);
    const char *name, *separator = "";
    json_t *value;
    json_object_foreach (environment, name, value) {
        char *assignment = memory_format("%s=%s", name, json_string_value(value));
        char *item = quoted(assignment);
        fputs(separator, out);
        if (*separator && column + strlen(item) + strlen(" ];") >= WIDTH) {
            column = strlen(opening);
            fprintf(out, "\n%*s", (int)column, "");
        }
        fprintf(out, " %s", item);
        column += strlen(item) + strlen(" ,");
        separator = ",";
        free(item);
        free(assignment);
    }
    fputs(" ];", out);
}

/* A worker gets these two by default, and a job of cron's does not. */
static void write_unset(FILE *out, const json_t *environment)
{
    bool user = !json_object_get(environment, "USER"), lang = !json_object_get(environment, "LANG");
    if (user || lang)
        fprintf(out, "\n" INDENT "unset_environment = [ %s%s%s ];", user ? "\"USER\"" : "",
                user && lang ? ", " : "", lang ? "\"LANG\"" : "");
}

/* cron starts a job beside its last run, and makes up for no time that it has missed. */
static void write_schedule(FILE *out, const struct crontab_service *service)
{
    write_key(out, "\n" INDENT "schedules = ( { name = \"default\"; ", "cron", service->rule);
    fputs(" overlap = \"allow\"; missed = \"skip\";", out);
    if (service->zone)
        write_key(out, "\n" INDENT "                ", "timezone", service->zone);
    if (service->input && *service->input)
        write_key(out, "\n" INDENT "                ", "input", service->input);
    fputs(" } );", out);
}

void crontab_service_write(FILE *out, const struct crontab_service *service)
{
    write_key(out, "    { ", "type", service->type);
    write_key(out, "\n" INDENT, "command", service->command);
    write_schedule(out, service);
    write_key(out, "\n" INDENT, "user", service->user);
    write_key(out, " ", "folder", service->folder);
    char *shell = memory_format("%s -c", service->shell);
    write_key(out, " ", "shell", shell);
    free(shell);
    write_key(out, " ", "retention", RETENTION);
    write_environment(out, service->environment);
    write_unset(out, service->environment);
    fputs(" },\n", out);
}
