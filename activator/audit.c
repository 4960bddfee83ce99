#include "activator/audit.h"

#include "activator/application.h"
#include "activator/identity.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct audit {
    const struct config *config;
    bool checking, sound;
};

void audit_say(FILE *stream, const struct config *config, const char *text)
{
    char *line = memory_format("%s: %s", config->path, text);
    char *safe = text_printable(line, strlen(line));
    (void)fprintf(stream, "%s\n", safe);
    free(safe);
    free(line);
}

/* Takes `text`. */
static void report(struct audit *audit, bool fatal, char *text)
{
    char *line = memory_format("%s%s", fatal ? "" : "warning: ", text);
    if (audit->checking)
        audit_say(stderr, audit->config, line);
    else
        log_warning("%s", text);
    audit->sound &= !fatal;
    free(line);
    free(text);
}

/* Only the kernel knows what another user may do, so a child becomes that user and asks. */
static bool user_may_run(const struct config_service *service, const char *program,
                         struct error *error)
{
    if (service->identity->inherited)
        return true;
    int needs = strcmp(service->address.kind, "script") == 0 ? R_OK | X_OK : X_OK, status = 0;
    pid_t pid = fork();
    if (pid == 0)
        _exit(identity_assume(service->identity) && access(program, needs) == 0 ? 0 : errno);
    return pid < 0 || waitpid(pid, &status, 0) < 0 || status == 0 ||
           error_set(error, ERROR_DENIED, "user %s cannot run %s: %s", service->identity->name,
                     program, strerror(WEXITSTATUS(status)));
}

static void look_at_program(struct audit *audit, const struct config_service *service)
{
    struct application application = application_locate(audit->config, &service->address);
    struct error error;
    if (!application_check(&application, &error) ||
        (audit->checking && !user_may_run(service, application.program, &error)))
        report(audit, true,
               memory_format("service '%s': %s", service->address.type, error.message));
    application_clear(&application);
}

/* Names those who can write to a site's root and should not, or returns NULL if there are none. */
static const char *strangers_to(const struct config *config, const struct stat *root)
{
    if (root->st_mode & S_IWOTH)
        return "every user";
    if ((root->st_mode & S_IWGRP) && root->st_gid != getegid())
        return "its group";
    bool hosts = config->identity->uid != geteuid() && root->st_uid == config->identity->uid;
    return hosts ? "the host's user" : NULL;
}

static void look_at_site(struct audit *audit, const struct config_site *site)
{
    const struct config *config = audit->config;
    bool used = false;
    for (size_t i = 0; i < config->service_count && !used; i++)
        used = strcmp(config->services[i].address.site, site->name) == 0;
    struct stat root;
    const char *who = used && stat(site->root, &root) == 0 ? strangers_to(config, &root) : NULL;
    if (who)
        report(audit, false,
               memory_format("site '%s': %s can write to %s, and so choose what runs", site->name,
                             who, site->root));
}

static void look_at_store(struct audit *audit)
{
    struct stat store;
    if (stat(audit->config->store, &store) == 0 && (store.st_mode & (S_IROTH | S_IWOTH)))
        report(audit, false,
               memory_format("the store %s is open to other users; chmod it to 600",
                             audit->config->store));
}

static bool look(const struct config *config, bool checking)
{
    struct audit audit = {.config = config, .checking = checking, .sound = true};
    for (size_t i = 0; i < config->service_count; i++)
        look_at_program(&audit, &config->services[i]);
    for (size_t i = 0; i < config->site_count; i++)
        look_at_site(&audit, &config->sites[i]);
    look_at_store(&audit);
    return audit.sound;
}

bool audit_check(const struct config *config)
{
    return look(config, true);
}

void audit_warn(const struct config *config)
{
    look(config, false);
}
