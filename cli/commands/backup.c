/* `rouse backup`. The daemon sends the copy, and this process writes it, so that the file is made
 * with the caller's rights and not the daemon's. */
#include "cli/base/client.h"
#include "cli/base/output.h"
#include "cli/commands/commands.h"
#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct backup {
    struct client client;
    const char *path;
    long long size;
    struct error error;
};

static bool cannot_write(struct backup *backup)
{
    return error_set(&backup->error, ERROR_INVALID, "cannot write %s: %s", backup->path,
                     strerror(errno));
}

static bool is_file(const struct stat *file, const char *stem, const char *suffix)
{
    struct stat other;
    char *path = memory_format("%s%s", stem, suffix);
    bool same =
        stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
    free(path);
    return same;
}

static bool check_target(struct backup *backup, const char *store)
{
    struct stat file;
    if (stat(backup->path, &file) != 0)
        return true;
    if (!S_ISREG(file.st_mode))
        return error_set(&backup->error, ERROR_INVALID,
                         "%s is not a regular file; name a file, or - for stdout", backup->path);
    if (is_file(&file, store, "") || is_file(&file, store, "-wal") ||
        is_file(&file, store, "-shm") || is_file(&file, store, "-reserve"))
        return error_set(&backup->error, ERROR_INVALID, "%s is the store itself", backup->path);
    return true;
}

static bool fetch(struct backup *backup, FILE *out)
{
    bool good = true;
    for (long long offset = 0; good && offset < backup->size;) {
        struct frame reply;
        good = client_call(&backup->client, json_pack("{ss sI}", "op", "backup", "offset", offset),
                           NULL, &reply, &backup->error);
        size_t size = blob_size(reply.payload);
        if (good && size == 0)
            good = error_set(&backup->error, ERROR_PROTOCOL, "the daemon's copy ends early");
        if (good && fwrite(blob_data(reply.payload), 1, size, out) != size)
            good = cannot_write(backup);
        offset += (long long)size;
        frame_clear(&reply);
    }
    return good && (fflush(out) == 0 || cannot_write(backup));
}

static bool sync_folder(const char *path)
{
    char *copy = memory_string(path);
    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(copy);
    /* One may write to a folder that one may not read. */
    if (folder < 0)
        return errno == EACCES;
    bool synced = fsync(folder) == 0;
    close(folder);
    return synced;
}

/* An earlier file of that name stays until the new one is whole and on disk. */
static bool save(struct backup *backup)
{
    char *draft = memory_format("%s.partial-XXXXXX", backup->path);
    int fd = mkostemp(draft, O_CLOEXEC);
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
    bool good = out ? fetch(backup, out) : cannot_write(backup);
    if (good && (fsync(fd) != 0 || rename(draft, backup->path) != 0 || !sync_folder(backup->path)))
        good = cannot_write(backup);
    if (!good && fd >= 0)
        unlink(draft);
    if (out)
        (void)fclose(out);
    free(draft);
    return good;
}

int backup_command(const struct invocation *invocation)
{
    struct backup backup = {.path = invocation->operands[0]};
    bool streams = strcmp(backup.path, "-") == 0;
    if (streams && (isatty(STDOUT_FILENO) || invocation_has(invocation, OPTION_JSON)))
        return output_misuse("with -, stdout must be a pipe or a file, and gets only the backup");

    struct frame reply;
    client_init(&backup.client, invocation);
    bool good =
        client_call(&backup.client, json_pack("{ss}", "op", "backup"), NULL, &reply, &backup.error);
    backup.size = json_integer_value(json_object_get(reply.header, "bytes"));
    if (good && streams)
        good = fetch(&backup, stdout);
    else if (good)
        good = check_target(&backup, output_field(reply.header, "store")) && save(&backup);
    frame_clear(&reply);
    client_clear(&backup.client);
    if (!good)
        return output_failure(&backup.error);
    if (invocation_has(invocation, OPTION_JSON))
        printf("{\"bytes\":%lld}\n", backup.size);
    return 0;
}
