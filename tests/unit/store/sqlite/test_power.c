/* Cuts the power before every sync and after every answer of a sample workflow. */
#include "tests/unit/store/fixture.h"
#include "tests/unit/store/sqlite/disk.h"

#include <sqlite3.h>
#include <string.h>
#include <sys/stat.h>

struct cut {
    char *path;
    size_t answered;
};

static struct cut *cuts;
static size_t cut_count;
static char **states; /* before the first operation, and after each */
static size_t state_count;
static _Atomic size_t answered;

static void cut_with(unsigned seed)
{
    char *folder = memory_format("%s-cut-%zu", location, cut_count);
    mkdir(folder, 0700);
    disk_cut(folder, seed);
    *APPEND(cuts, cut_count) = (struct cut){memory_format("%s/rouse.db", folder), answered};
    free(folder);
}

static void cut_during_commit(void)
{
    cut_with(0);
    cut_with((unsigned)cut_count);
}

static char *describe(void)
{
    const struct store_op *show = attempt(show_op("a"));
    if (show->error.code == ERROR_NOT_FOUND)
        return memory_string("nothing");
    cr_assert_eq(show->error.code, ERROR_NONE, "%s", show->error.message);
    return memory_format("%s, %zu records", text_of(show->show.description),
                         history("a")->record_count);
}

static struct store_op *step(struct store_op *op)
{
    must(op);
    answered++;
    cut_with(0);
    char *state = describe();
    *APPEND(states, state_count) = state;
    return op;
}

static void run_sample(void)
{
    store = open_as("alpha");
    char *nothing = describe();
    *APPEND(states, state_count) = nothing;
    step(start_op("a", "input"));
    step(owner_op("w", "job"));
    struct run run = run_of(step(claim_op("w", 1)), 0);
    step(step_op(&run, 1, "one"));
    step(wait_op(&run, "go", NEVER));
    close_store(); /* a checkpoint */
    store = open_as("alpha");
    step(send_op("a", "go", "yes"));
    run = run_of(step(claim_op("w", 1)), 0);
    step(step_op(&run, 2, "two"));
    step(drop_op("w"));
    step(owner_op("w2", "job"));
    run = run_of(step(claim_op("w2", 1)), 0);
    step(step_op(&run, 3, "three"));
    step(finish_op(&run, "done"));
    close_store();
}

static void assert_sound(const char *path)
{
    sqlite3 *db;
    sqlite3_stmt *check;
    cr_assert_eq(sqlite3_open(path, &db), SQLITE_OK);
    cr_assert_eq(sqlite3_prepare_v2(db, "PRAGMA integrity_check", -1, &check, NULL), SQLITE_OK);
    cr_assert_eq(sqlite3_step(check), SQLITE_ROW);
    cr_assert_str_eq((const char *)sqlite3_column_text(check, 0), "ok");
    sqlite3_finalize(check);
    sqlite3_close(db);
}

Test(power, a_cut_loses_nothing_that_was_answered_and_leaves_no_half_commit,
     .init = fixture_prepare, .fini = fixture_teardown)
{
    disk_install();
    disk.before_sync = cut_during_commit;
    run_sample();
    disk.before_sync = NULL;

    cr_assert_geq(cut_count, 3 * answered);
    for (size_t i = 0; i < cut_count; i++) {
        location = cuts[i].path;
        store = open_as("alpha");
        char *found = describe();
        size_t sure = cuts[i].answered;
        cr_assert(strcmp(found, states[sure]) == 0 ||
                      (sure < answered && strcmp(found, states[sure + 1]) == 0),
                  "cut %zu, after %zu answers, left %s", i, sure, found);
        free(found);
        must(start_op("next", ""));
        close_store();
        assert_sound(location);
    }
}
