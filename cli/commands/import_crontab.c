/* `rouse import-crontab`: a crontab as a config's `services`. It needs no daemon. */
#include "cli/base/output.h"
#include "cli/base/payload.h"
#include "cli/commands/commands.h"
#include "cli/commands/crontab_command.h"
#include "cli/commands/crontab_environment.h"
#include "cli/commands/crontab_line.h"
#include "cli/commands/crontab_service.h"
#include "common/executable.h"
#include "common/job.h"
#include "common/limits.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/zone.h"

#include <assert.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define MOST_BYTES ((size_t)1 << 20)
#define LONGEST_PREFIX 64
#define WAIT_FIRST "trap wait EXIT; "

struct import {
    const char *source; /* the file's name in messages */
    char *owner;        /* NULL if each job names its user */
    char *prefix;
    json_t *machine, *variables; /* see crontab_environment.h */
    json_t *types;               /* for each that is taken, the last number that was added to it */
    size_t number;               /* of the line that is being read */
    bool incomplete;
    FILE *out;
};

static void write_comment(struct import *import, const char *opening, const char *text)
{
    char *plain = memory_string(text);
    for (char *tab = plain; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    char *shown = text_printable(plain, strlen(plain));
    fprintf(import->out, "    %s%s\n", opening, shown);
    free(shown);
    free(plain);
}

/* Says it on stderr, and in the output for whoever reads that later. */
static void remark(struct import *import, const char *kind, const char *message)
{
    output_message("%s:%zu: %s%s", import->source, import->number, kind, message);
    char *whole = memory_format("%s%s", kind, message);
    write_comment(import, "# ", whole);
    free(whole);
}

static void warn(struct import *import, const char *message)
{
    remark(import, "warning: ", message);
}

static void lose(struct import *import, const char *message)
{
    remark(import, "not carried over: ", message);
    import->incomplete = true;
}

static void take_variable(struct import *import, const struct crontab_line *line)
{
    crontab_environment_set(import->variables, line->name, line->value);
    if (strcmp(line->name, "MAILTO") == 0 && *line->value)
        lose(import, "MAILTO: Rouse sends no mail. A job's output is in `rouse logs`; to hear of "
                     "failures, set on_failure");
    else if (strcmp(line->name, "LOGNAME") == 0)
        warn(import, "LOGNAME stays the user's name, as it does under cron");
    else if (strncmp(line->name, "ROUSE_", strlen("ROUSE_")) == 0)
        warn(import, "Rouse may replace a variable whose name begins with ROUSE_");
    else if (strcmp(line->name, "CRON_TZ") == 0 && *line->value)
        write_comment(import, "# ", "CRON_TZ sets the times below. Debian's own cron ignores it.");
}

static char *new_type(struct import *import, const char *command)
{
    char *name = crontab_command_name(command);
    char *plain = memory_format("%s-%s", import->prefix, name), *type = memory_string(plain);
    json_int_t count = json_integer_value(json_object_get(import->types, plain)) ?: 1;
    while (json_object_get(import->types, type)) {
        free(type);
        type = memory_format("%s-%lld", plain, ++count);
    }
    json_object_set_new_nocheck(import->types, type, json_integer(1));
    json_object_set_new_nocheck(import->types, plain, json_integer(count));
    free(plain);
    free(name);
    return type;
}

static const char *choose_folder(struct import *import, const char *home)
{
    struct stat folder;
    if (*home == '/' && (stat(home, &folder) == 0 ? S_ISDIR(folder.st_mode) : errno == EACCES))
        return home;
    char *message = memory_format("HOME is \"%.200s\", which is no folder, so the job runs in /; "
                                  "cron would run it in /var/spool/cron",
                                  home);
    warn(import, message);
    free(message);
    return "/";
}

/* Rouse ends what a job leaves running, and cron does not. A new string. */
static char *keep_background(struct import *import, const char *command, const char *shell)
{
    enum crontab_background background = crontab_command_background(command, shell);
    if (background == CRONTAB_DETACHED)
        lose(import, "the job seems to leave a process running, which Rouse kills when the job "
                     "ends; make the command stay in the foreground");
    if (background != CRONTAB_CHILD)
        return memory_string(command);
    write_comment(import, "# ", "The trap keeps the job going until what it starts with & ends.");
    return memory_format(WAIT_FIRST "%s", command);
}

static void write_job(struct import *import, const struct crontab_line *line,
                      struct crontab_service service)
{
    if (line->input && crontab_command_lacks_format(line->command))
        warn(import, "the command ends at its first %, as it does under cron; write \\% for date");
    char *type = new_type(import, line->command);
    char *command = keep_background(import, line->command, service.shell);
    service.type = type;
    service.command = command;
    service.folder = choose_folder(import, crontab_environment_get(service.environment, "HOME"));
    crontab_service_write(import->out, &service);
    free(command);
    free(type);
}

/* A system crontab that is read as a user's would have its user column run as a command. */
static bool check_no_user_column(const char *command, const char *search, struct error *error)
{
    size_t length = strcspn(command, CRONTAB_BLANKS);
    char *word = memory_format("%.*s", (int)length, command);
    char *program = executable_find(word, search, NULL);
    bool is_user = !program && command[length] && strcmp(word, "test") != 0 && getpwnam(word);
    if (is_user)
        error_set(error, ERROR_INVALID,
                  "\"%s\" is a user and not a command; for a file with a user column, add --system",
                  word);
    free(program);
    free(word);
    return !is_user;
}

static bool check_shell(const char *shell, struct error *error)
{
    if (*shell != '/' || strpbrk(shell, CRONTAB_BLANKS "'\""))
        return error_set(error, ERROR_INVALID,
                         "SHELL must be the full path of a program, not \"%.200s\"", shell);
    return access(shell, X_OK) == 0 ||
           error_set(error, ERROR_INVALID, "cannot run the SHELL %.200s: %m", shell);
}

static bool check_job(const struct crontab_line *line, const struct crontab_service *service,
                      struct error *error)
{
    if (strlen(line->command) + strlen(WAIT_FIRST) > JOB_COMMAND_BYTES)
        return error_set(error, ERROR_LIMIT, "the command is too long; put it in a script");
    struct error cause;
    if (service->zone && !zone_check(service->zone, &cause))
        return error_set(error, ERROR_INVALID, "CRON_TZ: %s", cause.message);
    const char *search = crontab_environment_get(service->environment, "PATH");
    return check_shell(service->shell, error) &&
           (line->user || check_no_user_column(line->command, search, error));
}

static bool take_job(struct import *import, const struct crontab_line *line, struct error *error)
{
    const char *name = line->user ?: import->owner;
    assert(name);
    const struct passwd *user = getpwnam(name);
    if (!user)
        return error_set(error, ERROR_INVALID,
                         "there is no user \"%.200s\"; in this file the word after the times is "
                         "a user",
                         name);
    json_t *environment = crontab_environment_of_job(import->machine, import->variables, user);
    const char *zone = crontab_environment_get(import->variables, "CRON_TZ");
    struct crontab_service service = {
        .rule = line->rule,
        .user = name,
        .shell = crontab_environment_get(environment, "SHELL"),
        .zone = zone && *zone ? zone : NULL,
        .input = line->input,
        .environment = environment,
    };
    bool good = check_job(line, &service, error);
    if (good)
        write_job(import, line, service);
    json_decref(environment);
    return good;
}

static void take_line(struct import *import, const char *text)
{
    struct crontab_line line;
    struct error error;
    bool good = crontab_line_read(text, !import->owner, &line, &error);
    if (line.kind != CRONTAB_COMMENT && strstr(text, NO_BREAK_SPACE))
        warn(import, "this line has a no-break space, which separates no words; type a plain one");
    if (good && line.kind == CRONTAB_JOB)
        good = take_job(import, &line, &error);
    else if (good && line.kind == CRONTAB_VARIABLE)
        take_variable(import, &line);
    else if (good && line.kind == CRONTAB_COMMENT)
        write_comment(import, "", strchr(text, '#'));
    if (!good) {
        lose(import, error.message);
        write_comment(import, "#     ", text);
    }
    crontab_line_clear(&line);
}

static bool take_lines(struct import *import, const char *text, struct error *error)
{
    fputs("# From a crontab. A job's output is in `rouse logs`, and is not mailed.\nservices = (\n",
          import->out);
    while (*text) {
        if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            text += strlen(BYTE_ORDER_MARK);
        size_t length = strcspn(text, "\r\n");
        char *line = memory_format("%.*s", (int)length, text);
        import->number++;
        take_line(import, line);
        free(line);
        text += length;
        text += *text == '\r';
        text += *text == '\n';
        if ((size_t)ftell(import->out) + sizeof(");\n") > LIMIT_CONFIG_BYTES)
            return error_set(error, ERROR_LIMIT,
                             "%s:%zu: the services are past a config's limit of %zu MiB; split "
                             "the crontab",
                             import->source, import->number, LIMIT_CONFIG_BYTES >> 20);
    }
    fputs(");\n", import->out);
    return true;
}

static bool convert(struct import *import, const struct blob *bytes, struct error *error)
{
    if (blob_size(bytes) > MOST_BYTES)
        return error_set(error, ERROR_LIMIT, "%s is larger than the limit of %zu MiB",
                         import->source, MOST_BYTES >> 20);
    if (strlen(blob_data(bytes)) != blob_size(bytes))
        return error_set(error, ERROR_INVALID, "%s is UTF-16 or not text; save it as UTF-8",
                         import->source);
    char *services = NULL;
    size_t size = 0;
    import->out = open_memstream(&services, &size);
    if (!import->out)
        abort();
    import->machine = crontab_environment_of_machine();
    import->variables = json_object();
    import->types = json_object();
    bool whole = take_lines(import, blob_data(bytes), error);
    if (json_object_size(import->types) == 0 && !import->incomplete)
        output_message("warning: %s has no jobs", import->source);
    json_decref(import->machine);
    json_decref(import->variables);
    json_decref(import->types);
    fclose(import->out);
    if (whole)
        fputs(services, stdout);
    free(services);
    return whole;
}

static bool is_at(const char *path, const char *pattern)
{
    char *real = realpath(path, NULL);
    bool matches = fnmatch(pattern, path, FNM_PATHNAME) == 0 ||
                   (real && fnmatch(pattern, real, FNM_PATHNAME) == 0);
    free(real);
    return matches;
}

static bool find_owner(struct import *import, const struct invocation *invocation,
                       struct error *error)
{
    const char *path = invocation->operands[0], *name = invocation_text(invocation, OPTION_USER);
    if (!name && (invocation_has(invocation, OPTION_SYSTEM) || is_at(path, "/etc/crontab") ||
                  is_at(path, "/etc/cron.d/*")))
        return true;
    if (!name && is_at(path, "/var/spool/cron/crontabs/*"))
        name = basename(path);
    const struct passwd *user = name ? getpwnam(name) : getpwuid(getuid());
    if (user)
        import->owner = memory_string(user->pw_name);
    else if (name)
        error_set(error, ERROR_INVALID, "there is no user \"%s\"", name);
    else
        error_set(error, ERROR_INVALID, "you have no account; name the owner with --user");
    return user != NULL;
}

static bool choose_prefix(struct import *import, const struct invocation *invocation,
                          struct error *error)
{
    const char *prefix = invocation_text(invocation, OPTION_PREFIX) ?: import->owner;
    import->prefix = memory_string(prefix ?: basename(import->source));
    return (strlen(import->prefix) <= LONGEST_PREFIX ||
            error_set(error, ERROR_INVALID, "the types need a --prefix of at most %d bytes",
                      LONGEST_PREFIX)) &&
           text_check_name("the prefix", import->prefix, error);
}

int import_crontab_command(const struct invocation *invocation)
{
    const char *path = invocation->operands[0];
    struct import import = {.source = strcmp(path, "-") == 0 ? "stdin" : path};
    struct blob *bytes = NULL;
    struct error error;
    bool done = find_owner(&import, invocation, &error) && payload_read(path, &bytes, &error) &&
                choose_prefix(&import, invocation, &error) && convert(&import, bytes, &error);
    blob_unref(bytes);
    free(import.owner);
    free(import.prefix);
    if (!done)
        return output_failure(&error);
    return import.incomplete ? 1 : 0;
}
