#include "config/secret_file.h"

#include "common/memory.h"

#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_LINKS 40

static bool cannot_read(const char *path, struct error *error)
{
    return error_set(error, ERROR_FAILED, "cannot read %s: %m", path);
}

static bool others_can_write(const struct stat *file)
{
    return !S_ISLNK(file->st_mode) && (file->st_mode & (S_IWGRP | S_IWOTH));
}

static bool refuse(const char *path, const char *part, const struct stat *file, struct error *error)
{
    if (file->st_uid != 0)
        return error_set(error, ERROR_DENIED,
                         "will not read %s: %s belongs to uid %ju, who could replace the secret; "
                         "the file and all folders above it must be root's",
                         path, part, (uintmax_t)file->st_uid);
    return error_set(error, ERROR_DENIED,
                     "will not read %s: %s can write to %s, and so could replace the secret", path,
                     file->st_mode & S_IWOTH ? "every user" : "its group", part);
}

/* Where a walk along a path stands. Only root can change what is behind it, so nothing that has
 * been checked can be swapped afterwards. */
struct walk {
    const char *path;
    char *behind; /* has no links in it; empty at the top */
    char *ahead;
    struct stat folder; /* of `behind` */
    int links;
};

/* In a sticky folder such as /tmp, others cannot replace what is root's. But they can bring in a
 * file or a link of root's from elsewhere, so only a folder is trusted there. */
static bool check_part(const struct walk *walk, const char *part, const struct stat *file,
                       struct error *error)
{
    bool is_folder = S_ISDIR(file->st_mode);
    if (file->st_uid != 0 || (others_can_write(file) && !(is_folder && (file->st_mode & S_ISVTX))))
        return refuse(walk->path, part, file, error);
    return is_folder || !others_can_write(&walk->folder) ||
           refuse(walk->path, *walk->behind ? walk->behind : "/", &walk->folder, error);
}

static void replace(char **text, char *with)
{
    free(*text);
    *text = with;
}

static bool start_at_top(struct walk *walk, struct error *error)
{
    replace(&walk->behind, memory_string(""));
    if (stat("/", &walk->folder) != 0)
        return cannot_read(walk->path, error);
    return check_part(walk, "/", &walk->folder, error);
}

static bool follow_link(struct walk *walk, const char *link, struct error *error)
{
    char target[PATH_MAX + 1] = "";
    errno = ELOOP;
    if (++walk->links > MOST_LINKS || readlink(link, target, PATH_MAX) < 0)
        return cannot_read(walk->path, error);
    replace(&walk->ahead, memory_format("%s/%s", target, walk->ahead));
    return *target != '/' || start_at_top(walk, error);
}

static bool step(struct walk *walk, struct error *error)
{
    const char *name = walk->ahead + strspn(walk->ahead, "/");
    size_t length = strcspn(name, "/");
    char *part = memory_format("%s/%.*s", walk->behind, (int)length, name);
    replace(&walk->ahead, memory_string(name + length));
    struct stat file;
    bool sound = lstat(part, &file) == 0 ? check_part(walk, part, &file, error)
                                         : cannot_read(walk->path, error);
    if (sound && S_ISLNK(file.st_mode)) {
        sound = follow_link(walk, part, error);
    } else if (sound) {
        replace(&walk->behind, memory_string(part));
        walk->folder = file;
    }
    free(part);
    return sound;
}

static bool only_root_chooses(const char *path, struct error *error)
{
    struct walk walk = {.path = path, .ahead = memory_string(path)};
    bool sound = start_at_top(&walk, error);
    while (sound && walk.ahead[strspn(walk.ahead, "/")])
        sound = step(&walk, error);
    free(walk.behind);
    free(walk.ahead);
    return sound;
}

static struct blob *read_whole(FILE *file, const char *path, size_t most, struct error *error)
{
    char *bytes = memory_resize(NULL, most + 1);
    size_t size = fread(bytes, 1, most + 1, file);
    struct blob *content = NULL;
    if (ferror(file))
        cannot_read(path, error);
    else if (size > most)
        error_set(error, ERROR_LIMIT, "%s is past its limit of %zu bytes", path, most);
    else
        content = blob_copy(bytes, size);
    explicit_bzero(bytes, size);
    free(bytes);
    return content;
}

struct blob *secret_file_read(const char *path, size_t most, struct error *error)
{
    if (geteuid() == 0 && !only_root_chooses(path, error))
        return NULL;
    /* Opening a pipe would wait for a writer, and opening a device may set it going. */
    struct stat kind;
    if (stat(path, &kind) == 0 && !S_ISREG(kind.st_mode)) {
        error_set(error, ERROR_INVALID, "cannot read %s: it is not a plain file", path);
        return NULL;
    }
    FILE *file = fopen(path, "re");
    if (!file) {
        cannot_read(path, error);
        return NULL;
    }
    struct blob *content = read_whole(file, path, most, error);
    (void)fclose(file);
    return content;
}
