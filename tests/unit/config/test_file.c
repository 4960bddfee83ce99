#include "common/limits.h"
#include "common/memory.h"
#include "tests/unit/config/fixture.h"

TestSuite(file, .init = fixture_open, .fini = fixture_close);

Test(file, loads_the_same_however_it_was_saved)
{
    const char *texts[] = {
        "services = ( { type = \"a\"; service = \"a.sh\"; } );\n",
        "\xef\xbb\xbfservices = ( { type = \"a\"; service = \"a.sh\"; } );\n",
        "# one\r\nservices = (\r\n{ type = \"a\"; service = \"a.sh\"; }\r\n);\r\n",
        "# one\rservices = (\r{ type = \"a\"; service = \"a.sh\"; }\r);\r",
        "services = ( { type = \"a\"; service = \"a.sh\"; } ); # no final newline",
        "services = ( { type = \"a\"; service = \"a.sh\"; args = [ \"x\", ]; }, /* b */ # c\n );",
        "services =\xc2\xa0( { type: \"a\", service: \"./a.sh\", } ) // caf\xe9 \"\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        expect_loaded(texts[i]);
        cr_assert_eq(config->service_count, 1);
        cr_expect_str_eq(config_service(config, "a")->address.service, "a.sh");
    }
}

Test(file, strings_are_left_as_they_are)
{
    expect_loaded("machine = \"12 ,) # /* \\\" \xc2\xa0 \xe2\x80\x9c @include\";");
    cr_expect_str_eq(config->machine, "12 ,) # /* \" \xc2\xa0 \xe2\x80\x9c @include");
}

Test(file, a_long_value_may_be_written_as_adjacent_strings)
{
    expect_loaded("machine = \"al\"\n\"pha\";");
    cr_expect_str_eq(config->machine, "alpha");
}

Test(file, a_large_number_does_not_wrap)
{
    expect_mistake("max_workers = 4294967297;", "1 to 65536, not 4294967297");
    expect_mistake("max_workers = 0x100000001;", "1 to 65536, not 4294967297");
    expect_mistake("max_workers = -4294967295;", "1 to 65536, not -4294967295");
    expect_mistake("max_workers = 18446744073709551617;", "1 to 65536");
    expect_loaded("lease = 4294967297;");
    cr_expect_eq(config->lease, 4294967297000);
}

Test(file, a_syntax_error_quotes_its_line_and_names_the_usual_causes)
{
    expect_mistake("\r\n  machine = alpha;\r\n",
                   "t.conf:2: syntax error in `machine = alpha;`; usual causes");
    expect_mistake("lease = 30s;", "`lease = 30s;`");
    expect_mistake("lease \"30s\";", "a missing = or comma");
    expect_mistake("services = [ { type = \"a\"; } ];", "[ ] instead of ( )");
    expect_mistake("services = (\n{ type = \"a\"; }\n", "t.conf:2: syntax error: the file ends");
    expect_mistake("lease = 1;\nlease = 2;", "t.conf:2: duplicate setting name in `lease = 2;`");
    expect_mistake("defaults = { args = [ \"-p\", 80 ]; };", "in double quotes");
    expect_mistake("machine = \xe2\x80\x9c"
                   "a\xe2\x80\x9d;",
                   "t.conf:1: this line has curly quotes");
}

Test(file, nothing_is_dropped_in_silence)
{
    expect_mistake("lease = 1;\n/* off\nmachine = \"a\";", "t.conf:2: the comment");
    expect_mistake("store = \"a;\nmachine = \"b\";\n", "t.conf:1: a string on this line");
    expect_mistake("machine = \"a\\x00b\";", "\\x00");
    expect_mistake("defaults = { args = [ \"a\"\n\"b\" ]; };", "t.conf:2: a comma is missing");
    expect_mistake("@include \".\"\n", "@include is not supported");
}

Test(file, a_quoted_line_cannot_steer_the_terminal)
{
    expect_mistake("\x1b[2J", "`\\x1b[2J`");
}

Test(file, that_cannot_be_read_says_why)
{
    cr_expect_not(load_file("none.conf"));
    cr_expect_str_eq(printed, "none.conf: cannot read the config: No such file or directory\n");
    cr_expect_not(load_file("."));
    cr_expect_str_eq(printed, ".: cannot read the config: Is a directory\n");
    cr_expect_not(load_bytes("\xff\xfe#\0\n\0", 6));
    cr_expect(strstr(printed, "UTF-16"));

    char *spaces = memory_format("%*s", (int)LIMIT_CONFIG_BYTES + 1, "");
    expect_mistake(spaces, "limit of 4 MiB");
    free(spaces);
}
