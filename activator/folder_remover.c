#include "activator/folder_remover.h"

#include "activator/folders.h"
#include "activator/identity.h"
#include "common/log.h"
#include "common/memory.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define WALK_DESCRIPTORS 32

struct chore {
    char *type, *name;
    STAILQ_ENTRY(chore) in_janitor;
};

/* Tools leave folders that their own user may not write to, or even read. */
static int unlock(const char *path, const struct stat *file, int type, struct FTW *walk)
{
    (void)walk;
    if ((type != FTW_D && type != FTW_DNR) || (file->st_mode & S_IRWXU) == S_IRWXU)
        return FTW_CONTINUE;
    if (chmod(path, S_IRWXU) == 0)
        nftw(path, unlock, WALK_DESCRIPTORS, FTW_PHYS | FTW_MOUNT | FTW_ACTIONRETVAL);
    return FTW_SKIP_SUBTREE;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
    (void)file;
    (void)type;
    (void)walk;
    return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

/* Returns an errno, or 0. */
static int become_janitor(const struct config *config, const struct config_service *service,
                          const char *name, pid_t parent)
{
    int folders = folders_open(config, service);
    if (folders < 0)
        return errno == ENOENT ? 0 : errno;
    if (fchdir(folders) != 0 || close_range(0, ~0U, 0) != 0 ||
        !identity_assume(service->identity) || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0)
        return errno;
    if (getppid() != parent)
        return ESRCH;
    nftw(name, unlock, WALK_DESCRIPTORS, FTW_PHYS | FTW_MOUNT | FTW_ACTIONRETVAL);
    int walked = nftw(name, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    return walked == 0 || errno == ENOENT ? 0 : errno;
}

static void forget_first(struct janitor *janitor)
{
    struct chore *chore = STAILQ_FIRST(&janitor->chores);
    STAILQ_REMOVE_HEAD(&janitor->chores, in_janitor);
    free(chore->type);
    free(chore->name);
    free(chore);
    janitor->pid = 0;
}

static void give_up_first(struct janitor *janitor, const char *reason)
{
    const struct chore *chore = STAILQ_FIRST(&janitor->chores);
    log_warning("%s: cannot remove the instance's folder %s: %s", chore->type, chore->name, reason);
    forget_first(janitor);
}

static void start_next(struct janitor *janitor)
{
    const struct config *config = janitor->setup->config;
    for (struct chore *chore; !janitor->pid && (chore = STAILQ_FIRST(&janitor->chores));) {
        const struct config_service *service = config_service(config, chore->type);
        if (!service) {
            give_up_first(janitor, "its type is not in the config");
            continue;
        }
        pid_t parent = getpid();
        janitor->pid = fork();
        if (janitor->pid == 0)
            _exit(become_janitor(config, service, chore->name, parent));
        if (janitor->pid < 0)
            give_up_first(janitor, strerror(errno));
    }
}

void janitor_open(struct janitor *janitor, const struct setup *setup)
{
    *janitor = (struct janitor){.setup = setup};
    STAILQ_INIT(&janitor->chores);
}

void janitor_remove(struct janitor *janitor, const char *type, const char *name)
{
    /* The name comes from the store, which must not choose anything outside the type's folder. */
    if (!*name || *name == '.' || strchr(name, '/'))
        return;
    struct chore *chore = memory_zeroed(sizeof(*chore));
    chore->type = memory_string(type);
    chore->name = memory_string(name);
    STAILQ_INSERT_TAIL(&janitor->chores, chore, in_janitor);
    start_next(janitor);
}

void janitor_reaped(struct janitor *janitor, int status)
{
    const struct chore *chore = STAILQ_FIRST(&janitor->chores);
    if (status == 0) {
        hostlink_send(janitor->setup->link, "folder_removed",
                      json_pack("{s:s,s:s}", "type", chore->type, "name", chore->name));
        forget_first(janitor);
    } else {
        give_up_first(janitor, strerror(WIFEXITED(status) ? WEXITSTATUS(status) : EINTR));
    }
    start_next(janitor);
}

void janitor_close(struct janitor *janitor)
{
    if (janitor->pid && kill(janitor->pid, SIGKILL) == 0)
        waitpid(janitor->pid, NULL, 0);
    while (!STAILQ_EMPTY(&janitor->chores))
        forget_first(janitor);
}
