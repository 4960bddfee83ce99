#include "activator/application.h"

#include "common/executable.h"
#include "common/job.h"
#include "common/memory.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEAD_BYTES 256 /* all that the kernel reads of a #! line */

static char *join(const char *folder, const char *name)
{
    return strcmp(name, ".") == 0 ? memory_string(folder) : memory_format("%s/%s", folder, name);
}

struct application application_locate(const struct config *config, const struct address *address)
{
    const char *root = NULL;
    for (size_t i = 0; i < config->site_count && !root; i++)
        if (strcmp(config->sites[i].name, address->site) == 0)
            root = config->sites[i].root;
    assert(root);
    /* The store must not choose a command's folder, where its relative paths start. */
    const struct config_service *service = config_service(config, address->type);
    if (service->command && strcmp(address->service, JOB_SERVICE) == 0)
        return (struct application){.folder = memory_string(service->folder)
                                                  ?: join(root, service->address.application),
                                    .program = memory_string(JOB_SERVICE),
                                    .is_command = true};
    char *folder = join(root, address->application);
    return (struct application){.folder = folder, .program = join(folder, address->service)};
}

void application_clear(struct application *application)
{
    free(application->folder);
    free(application->program);
    *application = (struct application){0};
}

/* Each foresee function returns the errno that execve() would give, or 0 if it would succeed. */
static int foresee_file(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || access(path, X_OK) != 0)
        return errno;
    return S_ISREG(file.st_mode) ? 0 : EACCES;
}

static int foresee_interpreter(const char *folder, char *line)
{
    char *name = line + strspn(line, " \t");
    name[strcspn(name, " \t\n")] = '\0';
    if (!*name)
        return ENOENT;
    char *interpreter = *name == '/' ? memory_string(name) : join(folder, name);
    int cause = foresee_file(interpreter);
    free(interpreter);
    return cause;
}

static int foresee_content(const struct application *application)
{
    /* A binary need not be readable to be run. */
    int fd = open(application->program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return 0;
    char head[HEAD_BYTES + 1] = "";
    ssize_t size = read(fd, head, HEAD_BYTES);
    close(fd);
    if (strncmp(head, "#!", 2) == 0)
        return foresee_interpreter(application->folder, head + 2);
    /* Text without a #! line cannot be executed. Any other file may be a binary, which only the
     * kernel can judge. */
    return (ssize_t)strlen(head) == size ? ENOEXEC : 0;
}

/* Whether the program is one that others may run, but this user may not. */
static bool is_forbidden(const char *program, const struct config_service *service)
{
    int needs = strcmp(service->address.kind, "script") == 0 ? R_OK | X_OK : X_OK;
    struct stat file;
    return access(program, needs) != 0 && errno == EACCES &&
           (stat(program, &file) != 0 || (file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)));
}

/* A shell that is named without a folder is looked up in PATH when the command runs. */
static bool check_command(const struct application *application,
                          const struct config_service *service, struct error *error)
{
    char *inside = memory_format("%s/.", application->folder);
    int cause = access(inside, X_OK) == 0 ? 0 : errno;
    free(inside);
    if (cause)
        return error_set(error, ERROR_FAILED, "user %s cannot enter the command's folder %s: %s",
                         service->identity->name, application->folder, strerror(cause));
    struct words shell = {0};
    words_split(&shell, service->shell ?: JOB_SHELL);
    if (shell.items[0][0] == '/' && (cause = foresee_file(shell.items[0])))
        executable_explain(shell.items[0], cause, error);
    words_free(shell.items);
    return !cause;
}

bool application_check(const struct application *application, const struct config_service *service,
                       struct error *error)
{
    if (application->is_command)
        return check_command(application, service, error);
    if (strcmp(basename(application->program), ADDRESS_EMBEDDED) == 0)
        return error_set(
            error, ERROR_INVALID,
            "the type \"%s\" has no program to start: an application runs its workers. "
            "To check it, name one with `rouse check --service`",
            service->address.type);
    if (!service->identity->inherited && is_forbidden(application->program, service))
        return error_set(error, ERROR_DENIED, "user %s cannot run %s: %s", service->identity->name,
                         application->program, strerror(EACCES));
    int cause = foresee_file(application->program);
    if (!cause && !executable_check(application->program, error))
        return false;
    if (!cause)
        cause = foresee_content(application);
    if (cause)
        executable_explain(application->program, cause, error);
    return !cause;
}
