#include "common/error.h"
#include "common/log.h"

#include <criterion/criterion.h>
#include <jansson.h>
#include <sys/mman.h>
#include <unistd.h>

Test(error, every_code_has_a_name_of_its_own)
{
    for (enum error_code code = ERROR_INVALID; code <= ERROR_INTERRUPTED; code++) {
        cr_expect_eq(error_from_name(error_name(code)), code);
        cr_expect_neq(error_exit_status(code), 0);
    }
    cr_expect_eq(error_from_name("none"), ERROR_FAILED);
    cr_expect_eq(error_from_name("from_the_future"), ERROR_FAILED);
}

Test(error, a_long_message_is_cut_between_characters)
{
    for (int width = 1015; width < 1030; width++) {
        struct error error;
        error_set(&error, ERROR_INVALID, "%*s🦀🦀", width, "");
        json_t *valid = json_string(error.message);
        cr_expect_not_null(valid);
        cr_expect_null(strchr(error.message, '\\'));
        json_decref(valid);
    }
}

Test(error, a_message_can_be_built_on_the_old_one)
{
    struct error error;
    error_set(&error, ERROR_INVALID, "bad %s", "\xff");
    error_set(&error, ERROR_LIMIT, "input: %s", error.message);
    cr_expect_str_eq(error.message, "input: bad \\xff");
}

Test(log, a_message_cannot_forge_a_second_line)
{
    int file = memfd_create("log", 0), original = dup(STDERR_FILENO);
    unsetenv("ROUSE_DEBUG");
    log_open("host");
    dup2(file, STDERR_FILENO);
    log_debug("hidden");
    log_warning("id %s", "a\nhost: error: b");
    dup2(original, STDERR_FILENO);

    char text[200] = "";
    cr_assert_gt(pread(file, text, sizeof(text) - 1, 0), 0);
    cr_expect_str_eq(strchr(text, ' '), " host: warning: id a\\nhost: error: b\n");
}
