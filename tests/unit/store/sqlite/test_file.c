/* Which files are taken as a store, and how much is written to one. */
#include "host/store/driver.h"
#include "host/store/sqlite/checkpoint.h"
#include "tests/unit/store/fixture.h"
#include "tests/unit/store/sqlite/disk.h"
#include "tests/unit/store/sqlite/outside.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

TestSuite(file, .init = fixture_prepare, .fini = fixture_teardown);

static void assert_refused(const char *cause)
{
    struct store_options options = options_for("alpha");
    struct error error;
    cr_assert_null(store_open(&options, &error));
    cr_assert_eq(error.code, ERROR_INVALID);
    cr_assert(strstr(error.message, cause) && strstr(error.message, location), "%s", error.message);
}

static void assert_refused_untouched(const char *cause)
{
    struct blob *before = outside_read(location);
    assert_refused(cause);
    struct blob *after = outside_read(location);
    cr_assert(blob_equal(before, after));
    blob_unref(before);
    blob_unref(after);
}

static const char *beside(const char *suffix)
{
    static char path[256];
    snprintf(path, sizeof path, "%s%s", location, suffix);
    return path;
}

static mode_t mode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mode & 0777 : 0;
}

Test(file, a_new_store_and_its_folders_are_private)
{
    umask(0);
    char *path = memory_string(beside(".d/state/rouse.db"));
    cr_assert_eq(mode_of(beside(".d")), 0);
    struct store_options options = options_for("alpha");
    options.location = path;
    store = open_with(options);
    must(start_op("a", ""));
    cr_assert_eq(mode_of(beside(".d")), 0700);
    cr_assert_eq(mode_of(path), 0600);
    cr_assert_eq(mode_of(beside(".d/state/rouse.db-wal")), 0600);
    cr_assert_eq(mode_of(beside(".d/state/rouse.db-shm")), 0600);
    free(path);
}

Test(file, an_empty_file_becomes_a_private_store)
{
    umask(0);
    outside_write(location, "", 0);
    store = open_as("alpha");
    must(start_op("a", ""));
    cr_assert_eq(mode_of(location), 0600);
    cr_assert_eq(mode_of(beside("-wal")), 0600);
}

Test(file, a_newer_store_is_refused_untouched)
{
    store = open_as("alpha");
    close_store();
    sqlite3_close(outside_open("PRAGMA user_version = 1000"));
    assert_refused_untouched("newer Rouse");
    cr_assert_eq(mode_of(beside("-wal")), 0);
}

Test(file, another_programs_database_is_refused_untouched)
{
    sqlite3_close(outside_open("CREATE TABLE instances (x)"));
    assert_refused_untouched("another program's");
}

Test(file, another_programs_log_is_not_folded_into_its_database)
{
    sqlite3 *db = outside_open("PRAGMA journal_mode = WAL; CREATE TABLE notes (x)");
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(db);
    assert_refused_untouched("another program's");
    cr_assert_neq(mode_of(beside("-wal")), 0);
}

Test(file, a_text_file_is_refused_untouched)
{
    static const char text[] = "store = \"rouse.db\";\n";
    outside_write(location, text, sizeof text - 1);
    assert_refused_untouched("not an SQLite database");
}

Test(file, a_path_that_cannot_hold_a_store_is_refused)
{
    cr_assert_eq(mkdir(location, 0700), 0);
    assert_refused("not a regular file");
    outside_write(beside("/plain"), "", 0);
    location = beside("/plain/rouse.db");
    assert_refused("Not a directory");
}

static void *open_at_once(void *context)
{
    struct store_options options = options_for("alpha");
    return store_open(&options, context);
}

Test(file, daemons_that_start_together_share_one_new_store)
{
    pthread_t threads[6];
    struct error errors[COUNT_OF(threads)];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, open_at_once, &errors[i]), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *opened;
        pthread_join(threads[i], &opened);
        cr_assert(opened, "%s", errors[i].message);
        store = opened;
        await_recovery();
        cr_assert_eq(must(start_op("a", ""))->start.created, i == 0);
        close_store();
    }
}

Test(file, a_lease_from_another_boot_has_expired)
{
    store = open_as("alpha");
    start_and_load("a", "w");
    close_store();
    sqlite3_close(outside_open("UPDATE owners SET boot = 'earlier'"));
    store = open_as("alpha");
    cr_assert_eq(detect()->next_expiry, 0);
    cr_assert_str_eq(text_of(must(store_op_new(STORE_RECLAIM))->reclaim.instances), "[\"a\"]");
}

static bool has_changed(const struct blob *before)
{
    struct blob *now = outside_read(location);
    bool same = blob_equal(before, now);
    blob_unref(now);
    return !same;
}

/* An older SQLite loses commits if a checkpoint runs beside a writer. */
Test(file, nothing_is_folded_into_the_database_while_another_program_writes)
{
    store = open_as("alpha");
    must(start_op("a", ""));
    sqlite3 *writer = outside_open("BEGIN IMMEDIATE"), *db = outside_open("SELECT * FROM probe");
    struct blob *before = outside_read(location);
    struct store_options options = options_for("beta");
    store_close(store_open(&options, &(struct error){0}));
    cr_assert_not(checkpoint_run(db, 0));
    cr_assert_not(has_changed(before));
    sqlite3_close(writer);
    cr_assert(checkpoint_run(db, 0));
    cr_assert(has_changed(before));
    blob_unref(before);
    sqlite3_close(db);
}

Test(file, looking_and_polling_write_nothing)
{
    disk_install();
    store = open_as("alpha");
    must(start_op("a", ""));
    disk.writes = disk.syncs = 0;
    pass(DAY);
    detect();
    history("a");
    must(show_op("a"));
    must(store_op_new(STORE_COUNTS));
    must(store_op_new(STORE_RENEW));
    must(store_op_new(STORE_RECLAIM));
    cr_assert(disk.writes == 0 && disk.syncs == 0);
}

Test(file, what_is_flushed_together_shares_one_sync)
{
    disk_install();
    store = open_as("alpha");
    must(start_op("a", ""));
    disk.syncs = 0;
    for (int i = 0; i < 100; i++)
        submit(send_op("a", "go", ""));
    assert_field("a", "unread", "100");
    cr_assert_eq(disk.syncs, 1);
}

Test(file, a_small_commit_is_one_write)
{
    disk_install();
    store = open_as("alpha");
    must(start_op("a", ""));
    disk.writes = 0;
    must(start_op("b", ""));
    cr_assert_eq(disk.writes, 1);
}

Test(file, an_inbox_is_limited_in_bytes_too)
{
    store = open_as("alpha");
    must(start_op("a", ""));
    sqlite3_close(outside_open("UPDATE instances SET unread_bytes = (256 << 20) - 3"));
    must(send_op("a", "go", "123"));
    cr_assert_eq(outcome(send_op("a", "go", "4")), ERROR_LIMIT);
}

Test(file, the_log_starts_over_and_a_long_reader_only_delays_that)
{
    store = open_as("alpha");
    must(start_op("a", ""));
    char *large = memory_format("%4000000s", "");
    sqlite3 *reader = outside_open("BEGIN; SELECT * FROM instances");
    for (int i = 0; i < 12; i++) {
        if (i == 9)
            sqlite3_close(reader);
        must(send_op("a", "go", large));
    }
    free(large);
    must(send_op("a", "go", ""));
    struct stat log;
    cr_assert(stat(beside("-wal"), &log) == 0 && log.st_size <= 32 << 20);
}

static void commit_alone(struct driver *driver, const char *text)
{
    struct moment now;
    driver->begin(driver, &(struct intent){.writes = true}, &now);
    driver->query_text(driver, text, (struct values){0});
    cr_assert(driver->commit(driver), "%s", driver->trouble.message);
}

Test(file, a_large_cache_is_given_up_and_the_store_goes_on)
{
    struct store_options options = options_for("alpha");
    struct driver *driver = store_driver(&options);
    commit_alone(driver, "CREATE TABLE ballast AS SELECT zeroblob(500000)");
    cr_assert(driver->swollen);
    driver->shrink(driver, true);
    driver->warm_up(driver);
    commit_alone(driver, "UPDATE probe SET count = count + 1");
    cr_assert_not(driver->swollen);
    driver->close(driver);
}
