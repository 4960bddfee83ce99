/* What is read of an instance stays small, however large the instance is. */
#include "common/limits.h"
#include "common/text.h"
#include "tests/unit/store/fixture.h"

#include <string.h>

TestSuite(sizes, .init = fixture_setup, .fini = fixture_teardown);

enum {
    LARGE = 1 << 20,
};

/* Text in which a character of two bytes lies across the end of the preview. */
static char *large_text(char first)
{
    char *text = memory_zeroed(LARGE + 1);
    memset(text, 'x', LARGE);
    text[0] = first;
    text[PREVIEW_READ_BYTES - 2] = '\xc3';
    text[PREVIEW_READ_BYTES - 1] = '\xa9';
    return text;
}

static void assert_preview(const json_t *object, const char *key, const char *whole)
{
    const json_t *head = json_object_get(object, key);
    cr_assert_eq(json_string_length(head), PREVIEW_READ_BYTES - 2);
    cr_assert_arr_eq(json_string_value(head), whole, PREVIEW_READ_BYTES - 2);
}

Test(sizes, show_and_history_read_only_previews)
{
    char *input = large_text('i'), *output = large_text('o'), *result = large_text('r');
    must(start_op("a", input));
    struct run run = load("w");
    for (int number = 1; number <= 5; number++)
        must(step_op(&run, number, number == 2 ? "small" : output));
    must(finish_op(&run, result));

    const struct store_op *shown = must(show_op("a"));
    cr_assert_lt(store_op_bytes(shown), 3 * (size_t)PREVIEW_READ_BYTES);
    assert_preview(shown->show.description, "input", input);
    assert_preview(shown->show.description, "result", result);
    assert_field("a", "input_size", "1048576");
    assert_field("a", "result_size", "1048576");

    const struct store_history *page = history("a");
    cr_assert_eq(page->record_count, 5);
    cr_assert_str_eq(blob_data(page->records[1].data), "small");
    cr_assert_eq(page->sizes[1], 5);
    cr_assert_eq(blob_size(page->records[4].data), PREVIEW_READ_BYTES);
    cr_assert_arr_eq(blob_data(page->records[4].data), output, PREVIEW_READ_BYTES);
    cr_assert_eq(page->sizes[4], LARGE);
    free(input);
    free(output);
    free(result);
}

static void wait_widely(const char *id)
{
    struct run run = start_and_load(id, "w");
    struct store_op *save = wait_op(&run, "go", NEVER);
    for (int i = 1; i < LIMIT_BRANCHES; i++)
        json_array_append_new(save->save.standing.waiting_for, json_sprintf("%0250d", i));
    must(save);
}

Test(sizes, wide_waits_are_cut_short_and_end_a_page_early)
{
    wait_widely("a");
    wait_widely("b");
    wait_widely("c");
    assert_field("a", "waiting_count", "10000");
    store_row after = 0;
    for (size_t expected = 2; expected > 0; expected--) {
        struct store_op *op = store_op_new(STORE_LIST);
        op->list.limit = 200;
        op->list.after = after;
        const struct store_list *page = &must(op)->list;
        cr_assert_eq(json_array_size(page->instances), expected);
        cr_assert_lt(text_json_bytes(page->instances), expected * (LARGE + LARGE / 10));
        after = page->next;
    }
    cr_assert_eq(after, 0);
}
