#include "activator/folder_remover.h"

#include "activator/folders.h"
#include "activator/identity.h"
#include "common/limits.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/syscalls.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define WALK_DESCRIPTORS 256 /* musl walks no deeper than this */
#define MOST_WAITING 16384   /* a folder past these is asked for again by the next host */

struct removal {
    char *type, *name;
    STAILQ_ENTRY(removal) in_queue;
};

/* Some tools leave folders that even their owner may not write to or read, so each is made
 * accessible before it is removed. */
static int unlock(const char *path, const struct stat *file, int type, struct FTW *walk)
{
    (void)walk;
    if ((type != FTW_D && type != FTW_DNR) || (file->st_mode & S_IRWXU) == S_IRWXU)
        return 0;
    /* The walk goes on into a folder that it could read, but not into one that it could not. */
    if (chmod(path, S_IRWXU) == 0 && type == FTW_DNR)
        nftw(path, unlock, WALK_DESCRIPTORS, FTW_PHYS | FTW_MOUNT);
    return 0;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
    (void)file;
    (void)type;
    (void)walk;
    return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

/* Returns an errno, or 0. */
static int become_remover(const struct config *config, const struct config_service *service,
                          const char *name, pid_t parent)
{
    int folders = folders_open(config, service);
    if (folders < 0)
        return errno == ENOENT ? 0 : errno;
    if (fchdir(folders) != 0 || sys_close_range(0, ~0U) != 0 ||
        !identity_assume(service->identity) || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0)
        return errno;
    if (getppid() != parent)
        return ESRCH;
    nftw(name, unlock, WALK_DESCRIPTORS, FTW_PHYS | FTW_MOUNT);
    int walked = nftw(name, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    return walked == 0 || errno == ENOENT ? 0 : errno;
}

static void forget_first(struct folder_remover *remover)
{
    struct removal *removal = STAILQ_FIRST(&remover->removals);
    STAILQ_REMOVE_HEAD(&remover->removals, in_queue);
    free(removal->type);
    free(removal->name);
    free(removal);
    remover->count--;
    remover->pid = 0;
}

static void give_up_first(struct folder_remover *remover, const char *reason)
{
    const struct removal *removal = STAILQ_FIRST(&remover->removals);
    log_warning("%s: cannot remove the instance's folder %s: %s", removal->type, removal->name,
                reason);
    forget_first(remover);
}

static void start_next(struct folder_remover *remover)
{
    const struct config *config = remover->setup->config;
    for (struct removal *removal; !remover->pid && (removal = STAILQ_FIRST(&remover->removals));) {
        const struct config_service *service = config_service(config, removal->type);
        if (!service) {
            give_up_first(remover, "its type is not in the config");
            continue;
        }
        pid_t parent = getpid();
        remover->pid = fork();
        if (remover->pid == 0)
            _exit(become_remover(config, service, removal->name, parent));
        if (remover->pid < 0)
            give_up_first(remover, strerror(errno));
    }
}

void folder_remover_open(struct folder_remover *remover, const struct setup *setup)
{
    *remover = (struct folder_remover){.setup = setup};
    STAILQ_INIT(&remover->removals);
}

void folder_remover_remove(struct folder_remover *remover, const char *type, const char *name)
{
    /* The name comes from the store and is not trusted, so it must not lead outside the type's
     * folder. */
    if (!*name || *name == '.' || strchr(name, '/') || strlen(name) > NAME_MAX ||
        strlen(type) > LIMIT_NAME_BYTES || remover->count >= MOST_WAITING)
        return;
    remover->count++;
    struct removal *removal = memory_zeroed(sizeof(*removal));
    removal->type = memory_string(type);
    removal->name = memory_string(name);
    STAILQ_INSERT_TAIL(&remover->removals, removal, in_queue);
    start_next(remover);
}

void folder_remover_reaped(struct folder_remover *remover, int status)
{
    const struct removal *removal = STAILQ_FIRST(&remover->removals);
    if (status == 0) {
        host_link_send(remover->setup->link, "folder_removed",
                       json_pack("{s:s,s:s}", "type", removal->type, "name", removal->name));
        forget_first(remover);
    } else {
        give_up_first(remover, strerror(WIFEXITED(status) ? WEXITSTATUS(status) : EINTR));
    }
    start_next(remover);
}

void folder_remover_close(struct folder_remover *remover)
{
    if (remover->pid && kill(remover->pid, SIGKILL) == 0)
        waitpid(remover->pid, NULL, 0);
    while (!STAILQ_EMPTY(&remover->removals))
        forget_first(remover);
}
