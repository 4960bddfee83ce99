#include "common/hash.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/utf8.h"

#include <criterion/criterion.h>

static void expect_text(char *text, const char *expected)
{
    cr_expect_str_eq(text, expected);
    free(text);
}

Test(text, a_name_is_up_to_255_bytes_of_utf8_without_controls)
{
    struct error error;
    char *longest = memory_format("%0256d", 0);
    cr_expect(text_check_name("the id", longest + 1, &error));
    cr_expect_not(text_check_name("the id", longest, &error));
    cr_expect_str_eq(error.message, "the id is 256 bytes long; the limit is 255");
    free(longest);

    cr_expect(text_check_name("the id", "commande n°17 ✓ 🦀 '; --", &error));
    const char *bad[] = {"",         "a\tb",         "\x7f",     "\xc2\x9b",
                         "\xc0\xaf", "\xed\xa0\x80", "\xe2\x82", "\xf4\x90\x80\x80"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect_not(text_check_name("the id", bad[i], &error), "name %zu", i);
    text_check_name("the id", "r-17\r", &error);
    cr_expect_str_eq(error.message, "the id has a control character: \"r-17\\r\"");
}

Test(text, bytes_become_readable_utf8)
{
    expect_text(text_from_bytes("é\0\xff\n\xe2\x82", 7), "é\\x00\\xff\n\\xe2\\x82");
    expect_text(text_from_bytes(NULL, 0), "");
}

Test(text, printable_text_cannot_steer_a_terminal)
{
    const char *text = "é\n\x1b[2J\xc2\x9b\xe2\x80\xa8.";
    expect_text(text_printable(text, strlen(text)), "é\\n\\x1b[2J\\xc2\\x9b\\xe2\\x80\\xa8.");
}

Test(text, json_carries_any_bytes_without_loss)
{
    json_t *object = json_object();
    text_set_bytes(object, "a", "é", 2);
    text_set_bytes(object, "b", NULL, 0);
    text_set_bytes(object, "c", "\0", 1);
    text_set_bytes(object, "d", "\xff\xfe", 2);
    text_set_bytes(object, "e",
                   "\xfb\xef\xbe"
                   "abc",
                   6);
    json_object_set_new(object, "f", text_json("\xff"));
    json_object_set_new(object, "g", text_json(NULL));
    expect_text(json_dumps(object, JSON_COMPACT),
                "{\"a\":\"é\",\"b\":\"\",\"c_base64\":\"AA==\",\"d_base64\":\"//4=\","
                "\"e_base64\":\"++++YWJj\",\"f\":\"\\\\xff\",\"g\":null}");
    json_decref(object);
}

Test(text, a_shell_word_is_quoted_only_when_it_must_be)
{
    expect_text(text_shell_word("r-17/a.b"), "r-17/a.b");
    expect_text(text_shell_word(""), "''");
    expect_text(text_shell_word("it's $HOME"), "'it'\\''s $HOME'");
    expect_text(text_shell_word("~"), "'~'");
}

Test(text, a_misspelling_finds_its_word_and_a_stranger_finds_none)
{
    const char *words[] = {"start", "status", "show", "idle_timeout"};
    cr_expect_eq(text_nearest("strat", words, COUNT_OF(words)), words[0]);
    cr_expect_eq(text_nearest("stauts", words, COUNT_OF(words)), words[1]);
    cr_expect_eq(text_nearest("SHOW", words, COUNT_OF(words)), words[2]);
    cr_expect_eq(text_nearest("idleTimeOut", words, COUNT_OF(words)), words[3]);
    cr_expect_null(text_nearest("frobnicate", words, COUNT_OF(words)));
    cr_expect_null(text_nearest("", words, COUNT_OF(words)));
}

Test(text, a_cut_splits_no_character_and_gives_up_at_most_three_bytes)
{
    const char *text = "a\xf0\x9f\x98\x80z";
    const size_t expected[] = {0, 1, 1, 1, 1, 5, 6};
    for (size_t at = 0; at < COUNT_OF(expected); at++) {
        cr_expect_eq(utf8_cut(text, at), expected[at]);
        cr_expect_eq(utf8_prefix(text, at), expected[at]);
    }
    cr_expect_eq(utf8_count(text), 3);
    cr_expect_eq(utf8_cut("\x80\x80\x80\x80\x80\x80", 5), 2);
    cr_expect_eq(utf8_cut("\x80\x80", 1), 0);
}

Test(text, the_hash_is_fnv_1a_whether_taken_whole_or_in_parts)
{
    cr_expect_eq(text_hash("foobar"), UINT64_C(0x85944171f73967e8));
    cr_expect_eq(hash_add(hash_add(HASH_START, "foo", 3), "bar", 3), text_hash("foobar"));
}
