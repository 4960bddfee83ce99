#include "cli/commands/crontab_environment.h"

#include "cli/commands/crontab_line.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void crontab_environment_set(json_t *variables, const char *name, const char *value)
{
    json_object_set_new(variables, name, json_string_nocheck(value));
}

const char *crontab_environment_get(const json_t *variables, const char *name)
{
    return json_string_value(json_object_get(variables, name));
}

/* PAM ends a line at any #, even inside quotes, and expands nothing. */
static void read_pam_line(json_t *variables, char *line)
{
    line[strcspn(line, "#\n")] = '\0';
    line += strspn(line, CRONTAB_BLANKS);
    if (strncmp(line, "export ", strlen("export ")) == 0)
        line += strlen("export ");
    size_t length = crontab_name_length(line);
    if (length == 0 || line[length] != '=')
        return;
    line[length] = '\0';
    char *value = line + length + 1;
    if (*value == '"' || *value == '\'') {
        char *end = strchr(++value, '\0');
        if (end > value && (end[-1] == '"' || end[-1] == '\''))
            end[-1] = '\0';
    }
    crontab_environment_set(variables, line, value);
}

static void read_pam_file(json_t *variables, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, file) > 0)
        read_pam_line(variables, line);
    free(line);
    fclose(file);
}

json_t *crontab_environment_of_machine(void)
{
    json_t *variables = json_object();
    read_pam_file(variables, "/etc/environment");
    read_pam_file(variables, "/etc/default/locale");
    return variables;
}

json_t *crontab_environment_of_job(json_t *machine, json_t *crontab, const struct passwd *user)
{
    json_t *variables = json_object();
    json_object_update(variables, machine);
    crontab_environment_set(variables, "SHELL", "/bin/sh");
    crontab_environment_set(variables, "PATH", "/usr/bin:/bin");
    crontab_environment_set(variables, "HOME", user->pw_dir);
    json_object_update(variables, crontab);
    crontab_environment_set(variables, "LOGNAME", user->pw_name);
    return variables;
}
