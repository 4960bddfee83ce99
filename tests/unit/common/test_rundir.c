#include "common/memory.h"
#include "common/rundir.h"

#include <criterion/criterion.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NOBODY = 65534
};

static char runtime[] = "/tmp/rouse-rundir-XXXXXX";

static void make_runtime_folder(void)
{
    cr_assert(mkdtemp(runtime) && chmod(runtime, 0755) == 0 && chdir(runtime) == 0);
    cr_assert(mkdir("rouse", 0755) == 0 && mknod("rouse/rouse.sock", S_IFREG | 0644, 0) == 0);
    setenv("XDG_RUNTIME_DIR", runtime, 1);
    unsetenv("ROUSE_SOCKET");
}

static void remove_runtime_folder(void)
{
    unlink("rouse/rouse.sock");
    rmdir("rouse");
    rmdir(runtime);
}

TestSuite(rundir, .init = make_runtime_folder, .fini = remove_runtime_folder);

/* Root has no folder of its own, so it looks as nobody. */
static void expect_socket(const char *expected)
{
    uid_t user = geteuid();
    cr_assert_eq(seteuid(user ? user : NOBODY), 0);
    char *found = rundir_find_socket();
    cr_assert_eq(seteuid(user), 0);
    cr_expect_str_eq(found, expected);
    free(found);
}

Test(rundir, the_environment_comes_before_the_users_own_socket)
{
    cr_assert(geteuid() != 0 || chown("rouse", NOBODY, NOBODY) == 0);
    char *own = memory_format("%s/rouse/rouse.sock", runtime);
    expect_socket(own);
    free(own);
    setenv("ROUSE_SOCKET", "chosen.sock", 1);
    expect_socket("chosen.sock");
}

Test(rundir, a_folder_of_another_user_is_passed_over)
{
    if (geteuid() != 0)
        cr_skip_test("only root can make a folder that belongs to another user");
    expect_socket(RUNDIR_SYSTEM "/" RUNDIR_SOCKET);
}
