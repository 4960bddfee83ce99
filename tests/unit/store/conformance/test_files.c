/* The files that watchers report. */
#include "common/memory.h"
#include "tests/unit/store/fixture.h"

TestSuite(files, .init = fixture_setup, .fini = fixture_teardown);

/* Returns how many instances were started. The store is told of at most two files being there. */
static size_t take(const char *type, const char *mark, const char *path)
{
    struct store_op *op = store_op_new(STORE_TAKE_FILES);
    struct store_take_files *files = &op->take_files;
    files->address = address_of(type);
    files->most_present = 2;
    *APPEND(files->marks, files->mark_count) = memory_string(mark);
    *APPEND(files->paths, files->path_count) = memory_string(path);
    return must(op)->notice_count;
}

Test(files, are_taken_once_for_each_type_and_pinned)
{
    cr_assert_eq(take("job", "a", ""), 0);
    cr_assert_eq(take("job", "a", "/in/a"), 1);
    cr_assert_eq(take("job", "a", "/in/a"), 0);
    cr_assert_eq(take("other", "a", "/in/a"), 1);
    struct run run = load("owner");
    cr_assert(run.loaded->pinned);
    cr_assert_str_eq(blob_data(run.instance->input), "/in/a");
}

Test(files, that_stay_are_remembered_while_those_that_went_are_forgotten)
{
    take("job", "stays", "/in/stays");
    take("job", "went", "/in/went");
    for (char mark[] = "a"; *mark <= 'p'; ++*mark) {
        cr_assert_eq(take("job", mark, "/in/passing"), 1);
        if (*mark % 2)
            take("job", "stays", "");
    }
    cr_assert_eq(take("job", "stays", "/in/stays"), 0);
    cr_assert_eq(take("job", "went", "/in/went"), 1);
}
