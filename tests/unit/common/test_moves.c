#include "common/log.h"
#include "common/moves.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum door {
    OPEN,
    SHUT,
    LOCKED,
};

static const struct moves_row doors[] = {
    [OPEN] = {"open", MOVE_TO(SHUT)},
    [SHUT] = {"shut", MOVE_TO(OPEN) | MOVE_TO(LOCKED)},
    [LOCKED] = {"locked", 0},
};

static char logged[512];

/* Makes the move in a child process. Returns its wait status, and leaves its log in `logged`. */
static int move(enum door from, enum door to, bool debugging)
{
    FILE *log = tmpfile();
    cr_assert_not_null(log);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        dup2(fileno(log), STDERR_FILENO);
        unsetenv("ROUSE_DEBUG");
        if (debugging)
            setenv("ROUSE_DEBUG", "1", 1);
        log_open("test");
        moves_check(doors, from, to, "door %d", 7);
        _exit(0);
    }
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    ssize_t size = pread(fileno(log), logged, sizeof(logged) - 1, 0);
    cr_assert_geq(size, 0);
    logged[size] = '\0';
    fclose(log);
    return status;
}

static bool aborted(int status)
{
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
}

Test(moves, an_allowed_move_is_silent)
{
    cr_assert_eq(move(SHUT, OPEN, false), 0);
    cr_assert_str_empty(logged);
}

Test(moves, an_allowed_move_is_logged_by_name_with_rouse_debug)
{
    cr_assert_eq(move(SHUT, LOCKED, true), 0);
    cr_assert(strstr(logged, "door 7: shut -> locked\n"), "%s", logged);
}

Test(moves, a_move_that_is_not_in_the_table_is_named_and_aborts)
{
    cr_assert(aborted(move(OPEN, LOCKED, false)));
    cr_assert(strstr(logged, "door 7 may not go from open to locked\n"), "%s", logged);
}

Test(moves, staying_in_a_state_is_a_move_that_the_table_must_allow)
{
    cr_assert(aborted(move(SHUT, SHUT, true)));
}
