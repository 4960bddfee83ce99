#include "tests/unit/store/sqlite/disk.h"

#include "common/map.h"
#include "common/memory.h"

#include <assert.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SECTOR = 512,
};

struct image {
    char *bytes;
    size_t size;
};

/* One file by name: as it was last synced, and as the page cache has it. */
struct stored {
    struct image synced, cached;
};

/* Follows SQLite's own file object, whose methods it borrows. */
struct tail {
    sqlite3_io_methods methods;
    const sqlite3_io_methods *real;
    const char *name;
};

struct disk disk;
static sqlite3_vfs *real_vfs;
static struct map files;

static struct tail *tail_of(sqlite3_file *file)
{
    return (struct tail *)((char *)file + real_vfs->szOsFile);
}

static void resize(struct image *image, size_t size)
{
    image->bytes = memory_resize(image->bytes, size + 1);
    if (size > image->size)
        memset(image->bytes + image->size, 0, size - image->size);
    image->size = size;
}

static void overwrite(struct image *image, const void *bytes, size_t size, size_t offset)
{
    resize(image, offset + size > image->size ? offset + size : image->size);
    if (size)
        memcpy(image->bytes + offset, bytes, size);
}

/* NULL unless power cuts are being simulated. */
static struct stored *stored_of(sqlite3_file *file)
{
    const char *name = tail_of(file)->name;
    if (!disk.before_sync || !name)
        return NULL;
    if (!map_get(&files, name))
        map_put(&files, name, memory_zeroed(sizeof(struct stored)));
    return map_get(&files, name);
}

static int read_file(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    int failure = disk.read_result;
    return failure ? failure : tail_of(file)->real->xRead(file, bytes, size, offset);
}

static int write_file(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    int failure = disk.write_result;
    if (failure && disk.writes_allowed-- <= 0)
        return failure;
    disk.writes++;
    struct stored *stored = stored_of(file);
    if (stored)
        overwrite(&stored->cached, bytes, (size_t)size, (size_t)offset);
    return tail_of(file)->real->xWrite(file, bytes, size, offset);
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    struct stored *stored = stored_of(file);
    if (stored)
        resize(&stored->cached, (size_t)size);
    return tail_of(file)->real->xTruncate(file, size);
}

static int sync_file(sqlite3_file *file, int flags)
{
    int failure = disk.sync_result;
    if (failure)
        return failure;
    disk.syncs++;
    struct stored *stored = stored_of(file);
    if (stored) {
        disk.before_sync();
        stored->synced.size = 0;
        overwrite(&stored->synced, stored->cached.bytes, stored->cached.size, 0);
    }
    return tail_of(file)->real->xSync(file, flags);
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *out)
{
    (void)vfs;
    int result = real_vfs->xOpen(real_vfs, name, file, flags, out);
    if (result != SQLITE_OK)
        return result;
    struct tail *tail = tail_of(file);
    *tail = (struct tail){*file->pMethods, file->pMethods, name};
    tail->methods.xRead = read_file;
    tail->methods.xWrite = write_file;
    tail->methods.xTruncate = truncate_file;
    tail->methods.xSync = sync_file;
    file->pMethods = &tail->methods;
    return SQLITE_OK;
}

static int delete_file(sqlite3_vfs *vfs, const char *name, int sync_folder)
{
    (void)vfs;
    struct stored *stored = map_remove(&files, name);
    if (stored) {
        free(stored->synced.bytes);
        free(stored->cached.bytes);
        free(stored);
    }
    return real_vfs->xDelete(real_vfs, name, sync_folder);
}

void disk_install(void)
{
    static sqlite3_vfs vfs;
    real_vfs = sqlite3_vfs_find(NULL);
    vfs = *real_vfs;
    vfs.zName = "test";
    vfs.szOsFile += (int)sizeof(struct tail);
    vfs.xOpen = open_file;
    vfs.xDelete = delete_file;
    sqlite3_vfs_register(&vfs, true);
}

struct cut {
    const char *folder;
    unsigned seed;
};

static void write_remains(const char *name, void *value, void *context)
{
    const struct stored *stored = value;
    struct cut *cut = context;
    struct image left = {0};
    overwrite(&left, stored->synced.bytes, stored->synced.size, 0);
    unsigned state = cut->seed;
    for (size_t at = 0; cut->seed && at < stored->cached.size; at += SECTOR) {
        size_t rest = stored->cached.size - at;
        if (rand_r(&state) % 64 != 0)
            overwrite(&left, stored->cached.bytes + at, rest < SECTOR ? rest : SECTOR, at);
    }
    char *path = memory_format("%s/%s", cut->folder, basename(name));
    FILE *file = fopen(path, "w");
    assert(file && fwrite(left.bytes, 1, left.size, file) == left.size);
    fclose(file);
    free(path);
    free(left.bytes);
}

void disk_cut(const char *folder, unsigned seed)
{
    map_each(&files, write_remains, &(struct cut){folder, seed});
}
