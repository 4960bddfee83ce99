/* These use accounts that every Debian system has. */
#include "tests/unit/config/fixture.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

TestSuite(accounts, .init = fixture_open, .fini = fixture_close);

static void need_root(void)
{
    if (geteuid() != 0)
        cr_skip_test("needs root");
}

static void leave_root(void)
{
    uid_t nobody = getpwnam("nobody")->pw_uid;
    if (geteuid() == 0)
        cr_assert(chown(".", nobody, (gid_t)-1) == 0 && seteuid(nobody) == 0);
}

Test(accounts, without_the_keys_everything_runs_as_the_daemon_was_started)
{
    expect_loaded(SERVICE(""));
    cr_expect_eq(config->services->identity, config->identity);
    cr_expect(config->identity->inherited && config->identity->uid == geteuid());
    cr_expect(!config->admin_group.name && !config->services->allow_group.name);
}

Test(accounts, names_and_numbers_resolve_to_shared_identities)
{
    need_root();
    expect_loaded("user = \"daemon\"; admin_group = \"adm\"; defaults = { user = \"nobody\"; };"
                  "services = ( { type = \"a\"; service = \"s\"; allow_group = \"users\"; },"
                  "{ type = \"b\"; service = \"s\"; user = 65534; },"
                  "{ type = \"c\"; service = \"s\"; user = \"root\"; group = 4242; } );");
    cr_expect_eq(config->identity->uid, getpwnam("daemon")->pw_uid);
    cr_expect_eq(config->admin_group.gid, getgrnam("adm")->gr_gid);
    cr_expect_eq(config->services[0].allow_group.gid, getgrnam("users")->gr_gid);

    const struct passwd *nobody = getpwnam("nobody");
    const struct config_identity *a = config->services[0].identity,
                                 *c = config->services[2].identity;
    cr_expect(a->uid == nobody->pw_uid && a->gid == nobody->pw_gid && !a->inherited);
    cr_expect(a->group_count == 1 && a->groups[0] == nobody->pw_gid);
    cr_expect_str_eq(a->home, nobody->pw_dir);
    cr_expect_eq(config->services[1].identity, a);
    cr_expect(c->uid == 0 && c->gid == 4242 && !c->inherited);
}

Test(accounts, an_unknown_one_is_a_mistake_told_once_where_it_is_written)
{
    expect_mistake("user = \"no-such\";", "t.conf:1: user: this machine has no user \"no-such\"");
    expect_mistake("admin_group = \"no-such\";", "admin_group: this machine has no group");
    expect_mistake(SERVICE("allow_group = \"no-such\";"), "allow_group: this machine has no");
    expect_mistake(SERVICE("group = 4294967295;"), "group: this machine has no group");
    expect_mistake(SERVICE("user = 4294967296;"), "has no user");
    expect_mistake(SERVICE("user = \"\";"), "user: ");
    expect_mistake("defaults = { user = \"no-such\"; };\n" SERVICE(""), "t.conf:1: user:");
}

Test(accounts, when_root_gives_the_host_a_user_each_service_must_name_another)
{
    need_root();
    expect_mistake("user = \"daemon\";\n" SERVICE(""), "t.conf:2: this service has no \"user\"");
    expect_mistake("user = \"daemon\";" SERVICE("user = 1;"), "is the host's user");
    expect_mistake("user = \"daemon\"; defaults = { user = \"daemon\"; };\n" SERVICE(""),
                   "t.conf:1: user: \"daemon\" is the host's user");
}

Test(accounts, a_daemon_that_is_not_root_takes_only_its_own)
{
    leave_root();
    expect_mistake("user = \"root\";", "only root can run a process as the user \"root\"");
    expect_mistake(SERVICE("user = \"daemon\";"), "only root can");
    expect_mistake(SERVICE("group = 4242;"), "as the group \"4242\"");

    char text[256];
    snprintf(text, sizeof(text), "user = %u;" SERVICE("user = %u; group = %u; allow_group = 0;"),
             geteuid(), geteuid(), getegid());
    expect_loaded(text);
    cr_expect(config->identity->inherited && config->services->identity->inherited);
}

Test(accounts, systemd_s_folders_count_only_if_they_are_the_system_s)
{
    leave_root();
    unsetenv("XDG_STATE_HOME");
    setenv("STATE_DIRECTORY", "/var/lib/other", 1);
    setenv("RUNTIME_DIRECTORY", "/run/other", 1);
    expect_loaded("");
    cr_expect_str_eq(config->store, "/home/someone/.local/state/rouse/rouse.db");
    cr_expect_str_eq(config->run_dir, "/run/someone/rouse");

    setenv("STATE_DIRECTORY", "/var/lib/rouse", 1);
    setenv("RUNTIME_DIRECTORY", "/run/rouse", 1);
    expect_loaded("");
    cr_expect_str_eq(config->store, "/var/lib/rouse/rouse.db");
    cr_expect_str_eq(config->run_dir, "/run/rouse");
}
