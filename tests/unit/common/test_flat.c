#include "common/flat.h"
#include "common/memory.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

static const char *const samples[] = {
    "{}",
    "{\"id\":120,\"op\":\"step\",\"a\":0,\"b\":true,\"c\":false,\"\":\"\"}",
    "{\"a\":999999999999999999,\"b\":9223372036854775807,\"c\":-9223372036854775808}",
    "{\"a\":\"\\\"/\\\\\\n\",\"\xc3\xa9\":\"\xc3\xa9\",\"c\":[1,{\"d\":null}],\"e\":1.5}",
    "{\"a\":[\"b\",\"\\\"c\\\\\"],\"b\":[[1,20,null],[true]],\"t\":\"\\\\\\\"\",\"n\":null}",
    "{\"a\":[[[1]]],\"b\":[]}",
    "{\"a key that is just 32 bytes long\":1}",
};

static void compare_writers(json_t *object)
{
    struct flat_writer writer = {0};
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value)
        flat_add(&writer, key, value);
    char *ours = flat_finish(&writer, ""), *theirs = json_dumps(object, JSON_COMPACT);
    if (strcmp(ours, theirs) != 0 || writer.size != strlen(theirs))
        cr_assert_fail("wrote %s for %s", ours, theirs);
    free(ours);
    free(theirs);
}

static bool keep(const char *key, struct flat_value value, void *object)
{
    json_t *json = flat_json(value);
    char *text = flat_text(value);
    if (flat_integer(value) != json_integer_value(json) || !text != !json_is_string(json) ||
        (text && strcmp(text, json_string_value(json)) != 0))
        cr_assert_fail("the forms of \"%s\" differ", key);
    free(text);
    return json_object_set_new(object, key, json) == 0;
}

static void compare_visit(const char *text, size_t size)
{
    json_t *ours = json_object(), *theirs = json_loadb(text, size, 0, NULL);
    if (flat_visit(text, size, keep, ours) ? !json_equal(ours, theirs) : json_is_object(theirs))
        cr_assert_fail("visited %.*s wrongly", (int)size, text);
    json_decref(ours);
    json_decref(theirs);
}

/* Returns whether the text is an object. */
static bool compare(const char *text, size_t size, size_t flags)
{
    char *exact = memcpy(memory_zeroed(size), text, size);
    json_t *ours = flat_load(exact, size, flags, NULL);
    json_t *theirs = json_loadb(text, size, flags, NULL);
    if ((ours || theirs) && !json_equal(ours, theirs))
        cr_assert_fail("read %.*s wrongly", (int)size, text);
    compare_visit(exact, size);
    bool is_object = json_is_object(ours);
    if (is_object)
        compare_writers(ours);
    json_decref(ours);
    json_decref(theirs);
    free(exact);
    return is_object;
}

Test(flat, agrees_with_jansson_whatever_byte_is_changed_or_cut_off)
{
    static const char bytes[] = "\0\x1f\x7f\x80 \"\\,:{}[]019-.eabt";
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        size_t size = strlen(samples[i]);
        cr_assert(compare(samples[i], size, JSON_REJECT_DUPLICATES));
        for (size_t at = 0; at <= size; at++) {
            compare(samples[i], at, 0);
            char *text = memory_string(samples[i]);
            for (size_t byte = 0; byte < sizeof bytes - 1; byte++) {
                text[at] = bytes[byte];
                compare(text, size + (at == size), 0);
                compare(text, size + (at == size), JSON_REJECT_DUPLICATES);
            }
            free(text);
        }
    }
}

Test(flat, escapes_text_that_is_not_utf8)
{
    struct flat_writer writer = {0};
    flat_add_text(&writer, "n", "a\xff");
    char *text = flat_finish(&writer, "\n");
    cr_assert_str_eq(text, "{\"n\":\"a\\\\xff\"}\n");
    free(text);
}
