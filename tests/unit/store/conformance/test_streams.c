/* The streams of an instance. */
#include "tests/unit/store/fixture.h"

#include "common/limits.h"

#include <string.h>

TestSuite(streams, .init = fixture_setup, .fini = fixture_teardown);

/* With an `attempt`, the items come from a try of the step "say". */
static void emit(struct run *run, const char *name, const char *lines, int attempt,
                 const char *dedupe)
{
    struct emit emit = {.name = memory_string(name),
                        .data = bytes(lines),
                        .lines = true,
                        .step = memory_string(attempt ? "say" : NULL),
                        .key = memory_string(attempt ? "k" : NULL),
                        .attempt = attempt,
                        .dedupe = memory_string(dedupe)};
    struct store_op *op = action_list_op(run, &(struct action){ACTION_EMIT, .emit = emit}, 1);
    op->save.changes.action_lists[0].record = 0;
    must(op);
}

static struct store_op *stream_op(const char *name, int64_t after)
{
    struct store_op *op = store_op_new(STORE_STREAM);
    op->stream.id = memory_string("a");
    op->stream.name = memory_string(name);
    op->stream.after = after;
    return op;
}

static const struct store_stream *page(const char *name, int64_t after)
{
    return &must(stream_op(name, after))->stream;
}

static int64_t number_in(const struct store_stream *read, size_t index, const char *key)
{
    return json_integer_value(json_object_get(json_array_get(read->items, index), key));
}

Test(streams, each_is_numbered_by_itself_and_a_repeated_request_adds_nothing)
{
    struct run run = start_and_load("a", "w");
    emit(&run, "x", "one\r\n\ntwo", 1, "first");
    emit(&run, "y", "other\n", 0, NULL);
    emit(&run, "x", "one\r\n\ntwo", 1, "first");
    emit(&run, "x", "three\n", 1, "second");
    cr_assert_str_eq(blob_data(page("x", 0)->data), "onetwothree");
    cr_assert_eq(page("x", 0)->next, 4);
    cr_assert_str_eq(blob_data(page("x", 3)->data), "three");
    cr_assert_eq(page("y", 0)->next, 1);
    cr_assert(page("x", 9)->caught_up && page("x", 9)->next == 9 && page("unused", 0)->caught_up);
}

Test(streams, a_try_after_a_crash_has_a_number_of_its_own)
{
    struct run run = start_and_load("a", "w");
    emit(&run, "x", "a", 1, NULL);
    emit(&run, "x", "b", 1, NULL);
    must(drop_op("w"));
    run = load("v");
    emit(&run, "x", "c", 1, NULL);
    emit(&run, "x", "d", 2, NULL);
    emit(&run, "x", "e", 0, NULL);
    const int64_t tries[] = {1, 1, 2, 3, 0};
    const struct store_stream *read = page("x", 0);
    cr_assert_eq(json_array_size(read->items), COUNT_OF(tries));
    for (size_t i = 0; i < COUNT_OF(tries); i++)
        cr_assert_eq(number_in(read, i, "try"), tries[i]);
}

Test(streams, the_newest_bytes_are_kept_and_a_reader_is_told_what_it_missed)
{
    struct run run = start_and_load("a", "w");
    static char lines[16 * (LIMIT_ITEM_BYTES + 1) + 1];
    for (size_t i = 0; i < sizeof(lines) - 1; i++)
        lines[i] = i % (LIMIT_ITEM_BYTES + 1) == LIMIT_ITEM_BYTES ? '\n' : 'x';
    emit(&run, "early", "gone", 0, NULL);
    const int kept = LIMIT_STREAM_BYTES / LIMIT_ITEM_BYTES;
    for (int i = 0; i < kept + 16; i += 16)
        emit(&run, "x", lines, 0, NULL);
    const struct store_stream *read = page("x", 0);
    cr_assert(read->dropped == 16 && read->next == 17 && !read->caught_up);
    cr_assert(page("early", 0)->dropped == 1 && page("early", 0)->caught_up);
    emit(&run, "early", "later", 0, NULL);
    cr_assert_eq(number_in(page("early", 0), 0, "number"), 2);
}

Test(streams, they_need_the_right_to_read_and_go_with_their_instance)
{
    struct run run = start_and_load("a", "w");
    emit(&run, "x", "old", 0, NULL);
    struct store_op *denied = stream_op("x", 0);
    denied->permitted = json_object();
    cr_assert_eq(outcome(denied), ERROR_DENIED);
    must(finish_op(&run, ""));
    must(command_op(COMMAND_DELETE, "a"));
    cr_assert_eq(outcome(stream_op("x", 0)), ERROR_NOT_FOUND);
    run = start_and_load("a", "w");
    emit(&run, "x", "new", 0, NULL);
    cr_assert_str_eq(blob_data(page("x", 0)->data), "new");
    cr_assert_eq(page("x", 0)->next, 1);
}
