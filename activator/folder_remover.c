#include "activator/folder_remover.h"

#include "activator/errand.h"
#include "activator/folders.h"
#include "activator/identity.h"
#include "common/limits.h"
#include "common/log.h"
#include "common/memory.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define WALK_DESCRIPTORS 256 /* musl walks no deeper than this */
#define MOST_WAITING 16384   /* of one type; the next host asks again for those past it */

struct removal {
    char *name;
    STAILQ_ENTRY(removal) in_queue;
};

/* It exists while a type has folders to remove. */
struct removal_line {
    char *type;
    STAILQ_HEAD(, removal) removals;
    size_t count;
    struct errand errand; /* works on the first removal */
    LIST_ENTRY(removal_line) in_all;
};

struct job {
    const struct config *config;
    const struct config_service *service;
    const char *name;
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
static int remove_folder(const struct job *job)
{
    pid_t parent = getppid();
    int folders = folders_open(job->config, job->service);
    if (folders < 0)
        return errno == ENOENT ? 0 : errno;
    if (fchdir(folders) != 0 || !identity_assume(job->service->identity) ||
        prctl(PR_SET_PDEATHSIG, SIGKILL) != 0)
        return errno;
    if (getppid() != parent)
        return ESRCH;
    nftw(job->name, unlock, WALK_DESCRIPTORS, FTW_PHYS | FTW_MOUNT);
    int walked = nftw(job->name, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    return walked == 0 || errno == ENOENT ? 0 : errno;
}

/* The answer is why the folder is still there, or nothing. */
static void work(const void *job, FILE *answer)
{
    int failure = remove_folder(job);
    if (failure)
        (void)fputs(strerror(failure), answer);
}

static void forget_first(struct removal_line *line)
{
    struct removal *removal = STAILQ_FIRST(&line->removals);
    STAILQ_REMOVE_HEAD(&line->removals, in_queue);
    free(removal->name);
    free(removal);
    line->count--;
}

static void give_up_first(struct removal_line *line, const char *reason)
{
    log_warning("%s: cannot remove the instance's folder %s: %s", line->type,
                STAILQ_FIRST(&line->removals)->name, reason);
    forget_first(line);
}

static void start_first(const struct setup *setup, struct removal_line *line)
{
    struct job job = {setup->config, config_service(setup->config, line->type),
                      STAILQ_FIRST(&line->removals)->name};
    struct error error;
    if (!job.service)
        give_up_first(line, "its type is not in the config");
    else if (!errand_start(setup->errands, &line->errand, work, &job, &error))
        give_up_first(line, error.message);
}

static void end_first(const struct setup *setup, struct removal_line *line)
{
    struct error error;
    char *failure = errand_take(&line->errand, &error);
    if (!failure || *failure) {
        give_up_first(line, failure ? failure : error.message);
    } else {
        const char *name = STAILQ_FIRST(&line->removals)->name;
        host_link_send(setup->link, "folder_removed",
                       json_pack("{s:s,s:s}", "type", line->type, "name", name));
        forget_first(line);
    }
    free(failure);
}

static void free_line(struct removal_line *line)
{
    errand_drop(&line->errand);
    while (line->count > 0)
        forget_first(line);
    LIST_REMOVE(line, in_all);
    free(line->type);
    free(line);
}

/* Types that are not in the config get no line, so that the host cannot make lines without end. */
static struct removal_line *line_of(struct folder_remover *remover, const char *type)
{
    struct removal_line *line;
    LIST_FOREACH (line, &remover->lines, in_all)
        if (strcmp(line->type, type) == 0)
            return line;
    if (!config_service(remover->setup->config, type))
        return NULL;
    line = memory_zeroed(sizeof(*line));
    line->type = memory_string(type);
    STAILQ_INIT(&line->removals);
    LIST_INSERT_HEAD(&remover->lines, line, in_all);
    return line;
}

void folder_remover_open(struct folder_remover *remover, const struct setup *setup)
{
    *remover = (struct folder_remover){.setup = setup};
}

void folder_remover_remove(struct folder_remover *remover, const char *type, const char *name)
{
    /* The name comes from the store and is not trusted, so it must not lead outside the type's
     * folder. */
    if (!*name || *name == '.' || strchr(name, '/') || strlen(name) > NAME_MAX ||
        strlen(type) > LIMIT_NAME_BYTES)
        return;
    struct removal_line *line = line_of(remover, type);
    if (!line)
        log_warning("%s: cannot remove the instance's folder %s: its type is not in the config",
                    type, name);
    if (!line || line->count >= MOST_WAITING)
        return;
    struct removal *removal = memory_zeroed(sizeof(*removal));
    removal->name = memory_string(name);
    STAILQ_INSERT_TAIL(&line->removals, removal, in_queue);
    line->count++;
}

void folder_remover_review(struct folder_remover *remover)
{
    for (struct removal_line *line = LIST_FIRST(&remover->lines), *next; line; line = next) {
        next = LIST_NEXT(line, in_all);
        if (line->errand.over)
            end_first(remover->setup, line);
        while (line->count > 0 && !line->errand.pid)
            start_first(remover->setup, line);
        if (line->count == 0)
            free_line(line);
    }
}

void folder_remover_close(struct folder_remover *remover)
{
    for (struct removal_line *line = LIST_FIRST(&remover->lines), *next; line; line = next) {
        next = LIST_NEXT(line, in_all);
        free_line(line);
    }
}
