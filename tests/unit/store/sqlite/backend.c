#include "tests/unit/store/backend.h"

#include "tests/unit/store/sqlite/outside.h"

#include "common/memory.h"
#include "host/store/sqlite/sqlite.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>

static char *folder, *path;

const char *backend_create(void)
{
    folder = memory_string("/tmp/rouse-store-XXXXXX");
    cr_assert(mkdtemp(folder));
    return path = memory_format("%s/rouse.db", folder);
}

static int remove_entry(const char *entry, const struct stat *status, int type, struct FTW *where)
{
    (void)status, (void)type, (void)where;
    return remove(entry);
}

void backend_destroy(void)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(folder);
    free(path);
}

struct driver *backend_driver(const struct store_options *options)
{
    return sqlite_driver(options);
}

void backend_refuse_record_13(void)
{
    sqlite3_close(outside_open("CREATE TRIGGER unlucky BEFORE INSERT ON records"
                               " WHEN new.number = 13 BEGIN SELECT RAISE(ABORT, 'unlucky'); END"));
}
