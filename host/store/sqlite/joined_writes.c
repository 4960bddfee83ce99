#include "host/store/sqlite/joined_writes.h"

#include "common/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static struct joined_writes *joined_of(const sqlite3_file *file)
{
    return (struct joined_writes *)file->pMethods;
}

static int flush(struct joined_writes *joined)
{
    int size = joined->size;
    joined->size = 0;
    return size ? joined->own->xWrite(joined->file, joined->bytes, size, joined->offset)
                : SQLITE_OK;
}

static int write_file(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    struct joined_writes *joined = joined_of(file);
    bool follows =
        offset == joined->offset + joined->size && size <= JOINED_WRITES_BYTES - joined->size;
    int result = follows ? SQLITE_OK : flush(joined);
    if (result != SQLITE_OK)
        return result;
    if (size > JOINED_WRITES_BYTES)
        return joined->own->xWrite(file, bytes, size, offset);
    joined->offset = offset - joined->size;
    memcpy(joined->bytes + joined->size, bytes, (size_t)size);
    joined->size += size;
    return SQLITE_OK;
}

static int read_file(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    struct joined_writes *joined = joined_of(file);
    int result = flush(joined);
    return result == SQLITE_OK ? joined->own->xRead(file, bytes, size, offset) : result;
}

static int sync_file(sqlite3_file *file, int flags)
{
    struct joined_writes *joined = joined_of(file);
    int result = flush(joined);
    joined_writes_end(joined);
    return result == SQLITE_OK ? joined->own->xSync(file, flags) : result;
}

void joined_writes_begin(struct joined_writes *joined, sqlite3 *db)
{
    sqlite3_file *file = NULL;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_JOURNAL_POINTER, (void *)&file);
    if (!file || !file->pMethods)
        return;
    if (!joined->bytes)
        joined->bytes = memory_resize(NULL, JOINED_WRITES_BYTES);
    joined->file = file;
    joined->own = file->pMethods;
    joined->methods = *file->pMethods;
    joined->methods.xWrite = write_file;
    joined->methods.xRead = read_file;
    joined->methods.xSync = sync_file;
    file->pMethods = &joined->methods;
}

void joined_writes_end(struct joined_writes *joined)
{
    if (joined->file && joined->file->pMethods == &joined->methods)
        joined->file->pMethods = joined->own;
    joined->file = NULL;
    joined->size = 0;
}

void joined_writes_clear(struct joined_writes *joined)
{
    free(joined->bytes);
    joined->bytes = NULL;
}
