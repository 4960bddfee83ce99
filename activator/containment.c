#include "activator/containment.h"

#include "activator/cgroup.h"
#include "activator/children.h"
#include "common/log.h"
#include "common/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

#define LEFTOVER_PAUSE_US 5000
#define LEFTOVER_PATIENCE 200
#define CLAIM_TRIES 200

static void clear_leftovers(const char *cgroup)
{
    if (cgroup_remove(cgroup))
        return;
    log_info("killing what the last daemon left in %s", cgroup);
    if (!cgroup_kill(cgroup)) {
        log_warning("cannot kill what is in %s: %s", cgroup, strerror(errno));
        return;
    }
    for (int tries = 1; !cgroup_remove(cgroup); tries++) {
        if (tries == LEFTOVER_PATIENCE)
            log_warning("still waiting for the processes in %s to die", cgroup);
        usleep(LEFTOVER_PAUSE_US);
    }
}

/* The last daemon may have run in another cgroup, so it left that cgroup's path in a note. The note
 * is used only if it names this run folder, because a copied run folder carries the note of a
 * daemon that may still be alive. The host of release 1.0 could write the note, so the path must
 * also be a cgroup that this user made. */
static void clear_noted(const struct run_folder *folder, const char *name)
{
    char *noted = run_folder_read_note(folder);
    if (strcmp(basename(noted), name) == 0 && cgroup_is_own(noted))
        clear_leftovers(noted);
    free(noted);
}

/* Removes the empty cgroups of other daemons that were killed, since those daemons may never be
 * started again to do it themselves. */
static void remove_abandoned(const char *own)
{
    DIR *siblings = opendir(own);
    if (!siblings)
        return;
    for (const struct dirent *entry; (entry = readdir(siblings));) {
        if (strncmp(entry->d_name, RUN_FOLDER_IDENTITY, strlen(RUN_FOLDER_IDENTITY)) != 0 ||
            strchr(entry->d_name, '.'))
            continue;
        char *path = memory_format("%s/%s", own, entry->d_name);
        int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 &&
            faccessat(fd, "cgroup.kill", W_OK, 0) == 0)
            cgroup_remove(path);
        if (fd >= 0)
            close(fd);
        free(path);
    }
    closedir(siblings);
}

/* Creates and locks the cgroup. Another daemon that is starting may remove it as abandoned before
 * the lock is taken, so this tries several times. */
static int claim(const char *cgroup)
{
    for (int i = 0; i < CLAIM_TRIES; i++) {
        int fd = cgroup_create(cgroup);
        if (fd < 0 && errno == EEXIST)
            fd = open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd < 0 && errno != ENOENT)
            break;
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 &&
            faccessat(fd, "cgroup.procs", F_OK, 0) == 0)
            return fd;
        if (fd >= 0)
            close(fd);
        usleep(LEFTOVER_PAUSE_US);
    }
    return -1;
}

static bool usable(const char *cgroup, int fd)
{
    if (fd < 0)
        return false;
    if (faccessat(fd, "cgroup.kill", W_OK, 0) == 0 && cgroup_takes_forks(fd))
        return true;
    cgroup_remove(cgroup);
    close(fd);
    return false;
}

static char *make_cgroup(const struct run_folder *folder, const char *name, int *fd)
{
    const char *refused = getenv("ROUSE_NO_CGROUP");
    char *own = refused && *refused && strcmp(refused, "0") != 0 ? NULL : cgroup_own();
    if (!own)
        return NULL;
    char *cgroup = memory_format("%s/%s", own, name);
    remove_abandoned(own);
    free(own);
    clear_leftovers(cgroup);
    *fd = claim(cgroup);
    if (!usable(cgroup, *fd)) {
        free(cgroup);
        return NULL;
    }
    if (!run_folder_write_note(folder, cgroup))
        log_warning("cannot write to %s/" RUN_FOLDER_LOCK ": %s", folder->path, strerror(errno));
    return cgroup;
}

void containment_spare(struct containment *containment, pid_t child)
{
    *APPEND(containment->spared, containment->spared_count) = child;
}

static void note_inherited(pid_t child, void *containment)
{
    containment_spare(containment, child);
}

void containment_open(struct containment *containment, const struct run_folder *folder)
{
    *containment = (struct containment){0};
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    char *name = run_folder_identity(folder);
    clear_noted(folder, name);
    containment->cgroup = make_cgroup(folder, name, &containment->claim);
    free(name);
    if (!containment->cgroup)
        children_each(note_inherited, containment);
}

void containment_close(struct containment *containment)
{
    if (containment->cgroup) {
        controllers_restore(&containment->controllers, containment->cgroup);
        cgroup_remove(containment->cgroup);
        close(containment->claim);
    }
    free(containment->cgroup);
    free(containment->spared);
    *containment = (struct containment){0};
}

bool containment_make_cell(struct containment *containment, const char *kind, char **cell, int *fd,
                           struct error *error)
{
    *cell = NULL;
    *fd = -1;
    if (!containment->cgroup)
        return true;
    char *path =
        memory_format("%s/%s-%" PRIu64, containment->cgroup, kind, ++containment->cells_made);
    *fd = cgroup_create(path);
    if (*fd < 0) {
        error_set(error, ERROR_UNAVAILABLE, "cannot make the cgroup %s: %s", path, strerror(errno));
        cgroup_remove(path);
        free(path);
        return false;
    }
    *cell = path;
    return true;
}

void containment_kill_cell(const char *cell)
{
    if (cell)
        cgroup_kill(cell);
}

bool containment_remove_cell(const char *cell)
{
    return !cell || cgroup_remove(cell);
}

struct sweep {
    const struct containment *containment;
    bool (*is_known)(pid_t child, void *context);
    void *context;
    int signal;
    bool found;
};

static void signal_if_orphan(pid_t child, void *context)
{
    struct sweep *sweep = context;
    for (size_t i = 0; i < sweep->containment->spared_count; i++)
        if (sweep->containment->spared[i] == child)
            return;
    if (sweep->is_known(child, sweep->context))
        return;
    kill(child, sweep->signal);
    sweep->found = true;
}

/* Every process that a dead worker left descends from a child of the activator, and that child
 * stays listed, dead or alive, until it is reaped. So one pass that finds no unknown child proves
 * that none is left, however fast they fork. */
bool containment_signal_orphans(const struct containment *containment, int number,
                                bool (*is_known)(pid_t child, void *context), void *context)
{
    struct sweep sweep = {
        .containment = containment, .is_known = is_known, .context = context, .signal = number};
    return containment->cgroup || (children_each(signal_if_orphan, &sweep) && !sweep.found);
}

void containment_reaped(struct containment *containment, pid_t child)
{
    for (size_t i = 0; i < containment->spared_count; i++)
        if (containment->spared[i] == child)
            containment->spared[i] = containment->spared[--containment->spared_count];
}
