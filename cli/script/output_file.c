#include "cli/script/output_file.h"

#include "common/memory.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_LINKS 40

static bool fail(const struct output_file *file, struct error *error)
{
    return error_set(error, ERROR_FAILED, "cannot write %s: %m", file->path);
}

/* Sets the folder and the name to those of `path`, which starts at the present folder. */
static bool move_to(struct output_file *file, const char *path)
{
    const char *name = basename(path);
    char *parent = memory_format("%.*s.", (int)(name - path), path);
    int folder = openat(file->folder, parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(parent);
    if (folder < 0)
        return false;
    if (file->folder >= 0)
        close(file->folder);
    file->folder = folder;
    free(file->name);
    file->name = memory_string(name);
    return true;
}

/* Follows links as `>` does, also to a file that does not exist yet. */
static bool locate(struct output_file *file)
{
    char target[PATH_MAX];
    const char *path = file->path;
    for (int links = 0; links < MOST_LINKS; links++) {
        if (!move_to(file, path))
            return false;
        ssize_t size = readlinkat(file->folder, file->name, target, sizeof(target) - 1);
        if (size < 0)
            return true;
        target[size] = '\0';
        path = target;
    }
    errno = ELOOP;
    return false;
}

/* Some file systems, such as NFS, have no files without a name. */
static bool create(struct output_file *file, mode_t mode)
{
    unlinkat(file->folder, file->draft, 0);
    file->fd = openat(file->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (file->fd < 0 && errno == EOPNOTSUPP) {
        file->fd = openat(file->folder, file->draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
        file->drafted = file->fd >= 0;
    }
    return file->fd >= 0;
}

/* The earlier group's rights are not given to another group. */
static bool take_over(const struct output_file *file, const struct stat *earlier)
{
    bool same_group = fchown(file->fd, earlier->st_uid, earlier->st_gid) == 0 ||
                      fchown(file->fd, (uid_t)-1, earlier->st_gid) == 0;
    return fchmod(file->fd, earlier->st_mode & (same_group ? 0777 : 0707)) == 0;
}

bool output_file_open(struct output_file *file, const char *path, const char *key,
                      struct error *error)
{
    *file = (struct output_file){
        .fd = -1,
        .folder = AT_FDCWD,
        .path = path,
        .draft = memory_format(".rouse-%016" PRIx64 ".part", text_hash(key)),
    };
    /* The kernel follows the links first, so that its rules for shared folders hold. */
    struct stat earlier;
    bool exists = stat(path, &earlier) == 0;
    if (!exists && errno != ENOENT)
        return fail(file, error);
    if (exists && !S_ISREG(earlier.st_mode))
        return error_set(error, ERROR_INVALID, "cannot write %s: --output needs a regular file",
                         path);
    return (locate(file) && create(file, exists ? 0600 : 0666) &&
            (!exists || take_over(file, &earlier))) ||
           fail(file, error);
}

bool output_file_commit(struct output_file *file, struct error *error)
{
    if (fsync(file->fd) != 0)
        return fail(file, error);
    if (!file->drafted) {
        char *nameless = memory_format("/proc/self/fd/%d", file->fd);
        file->drafted =
            linkat(AT_FDCWD, nameless, file->folder, file->draft, AT_SYMLINK_FOLLOW) == 0;
        free(nameless);
    }
    if (!file->drafted || renameat(file->folder, file->draft, file->folder, file->name) != 0)
        return fail(file, error);
    file->drafted = false;
    return fsync(file->folder) == 0 || fail(file, error);
}

void output_file_close(struct output_file *file)
{
    if (file->drafted)
        unlinkat(file->folder, file->draft, 0);
    if (file->fd >= 0)
        close(file->fd);
    if (file->folder >= 0)
        close(file->folder);
    free(file->name);
    free(file->draft);
}
