#include "common/memory.h"
#include "config/environment_file.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

static struct environment_file file;
static struct error error;

static bool parse(const char *text, size_t size)
{
    words_free(file.variables.items);
    struct blob *blob = blob_copy(text, size);
    bool good = environment_file_parse(blob, &file, &error);
    blob_unref(blob);
    return good;
}

Test(environment_file, each_form_has_one_value)
{
    static const struct {
        const char *text, *variable;
        unsigned doubtful_line;
    } cases[] = {
        {"A=one two", "A=one two"},
        {"\xef\xbb\xbf# a\r\n; b\r\n\r\n\texport  A = one \r\n", "A=one"},
        {"# a\rA=one\r", "A=one"},
        {"export = one", "export=one"},
        {"A=", "A="},
        {"A= # none", "A="},
        {"A=#one#two # three", "A=#one#two"},
        {"A=it's \"so\"==", "A=it's \"so\"=="},
        {"A=one\\\r\ntwo", "A=onetwo"},
        {"A=' $B \\n\r\n\" ' # a", "A= $B \\n\n\" "},
        {"A=\"a\\nb\\\"\\\\\\$B\\x #\\\nc\"", "A=a\nb\"\\$B\\x #c"},
        {"A=5$ or $5", "A=5$ or $5"},
        {"\nA=${B}/bin", "A=${B}/bin", 2},
        {"A=\"$B\"", "A=$B", 1},
        {"A=C:\\tmp", "A=C:\\tmp", 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert(parse(cases[i].text, strlen(cases[i].text)), "%s", cases[i].text);
        cr_assert_eq(file.variables.count, 1, "%s", cases[i].text);
        cr_assert_str_eq(file.variables.items[0], cases[i].variable);
        cr_assert_eq(file.doubtful_line, cases[i].doubtful_line, "%s", cases[i].text);
    }
}

Test(environment_file, a_mistake_names_its_line_and_quotes_nothing)
{
    static const char *const lines[] = {"hunter2",     "A: hunter2",    "=hunter2",
                                        "1A=hunter2",  "A=\"hunter2\n", "A='a'hunter2",
                                        "A-B=hunter2", "A=\"hunter2\\"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        char text[64];
        snprintf(text, sizeof(text), "B='one\ntwo'\n%s", lines[i]);
        cr_assert(!parse(text, strlen(text)), "%s", text);
        cr_assert(strstr(error.message, "line 3: ") && !strstr(error.message, "hunter2"));
    }
    cr_assert(!parse("\xff\xfe"
                     "A\0=\0",
                     6));
    cr_assert(strstr(error.message, "UTF-16"));
}

Test(environment_file, the_number_of_variables_is_limited)
{
    char text[3 * (ENVIRONMENT_FILE_VARIABLES + 1)];
    for (size_t i = 0; i < sizeof(text); i++)
        text[i] = "A=\n"[i % 3];
    cr_assert(parse(text, sizeof(text) - 3));
    cr_assert(!parse(text, sizeof(text)));
    cr_assert_eq(error.code, ERROR_LIMIT);
}
