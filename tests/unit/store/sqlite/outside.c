#include "tests/unit/store/sqlite/outside.h"

#include "tests/unit/store/fixture.h"

#include <stdio.h>
#include <sys/stat.h>

sqlite3 *outside_open(const char *sql)
{
    sqlite3 *db;
    cr_assert_eq(sqlite3_open(location, &db), SQLITE_OK);
    cr_assert_eq(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK, "%s", sqlite3_errmsg(db));
    return db;
}

struct blob *outside_read(const char *path)
{
    struct stat status;
    FILE *file = fopen(path, "r");
    cr_assert(file && fstat(fileno(file), &status) == 0, "cannot read %s", path);
    char *data;
    struct blob *contents = blob_reserve((size_t)status.st_size, &data);
    cr_assert_eq(fread(data, 1, blob_size(contents), file), blob_size(contents));
    fclose(file);
    return contents;
}

void outside_write(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "w");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}
