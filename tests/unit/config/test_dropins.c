#include "common/memory.h"
#include "tests/unit/config/fixture.h"

#include <sys/stat.h>
#include <unistd.h>

#define MAIN "services_dir = \"d\";\n"

static void open_with_folder(void)
{
    fixture_open();
    cr_assert_eq(mkdir("d", 0700), 0);
}

TestSuite(dropins, .init = open_with_folder, .fini = fixture_close);

Test(dropins, add_services_in_the_order_of_their_names_under_the_main_defaults)
{
    write_file("d/20.conf", "sites = { shop = \"shop\"; };\r\n"
                            "services = ( { type = \"b\"; site = \"shop\"; service = \"s\"; } );");
    write_file("d/10.conf", "services = ( { type = \"a\"; service = \"s\"; } );");
    write_file("d/empty.conf", "");
    expect_loaded(MAIN "defaults = { concurrency = 3; };" SERVICE(""));
    cr_assert_eq(config->service_count, 3);
    cr_expect_eq(config_service(config, "a"), &config->services[1]);
    cr_expect_str_eq(config_service(config, "a")->site_root, folder);
    cr_expect_eq(config_service(config, "b")->concurrency, 3);
    cr_expect_str_eq(config_service(config, "b")->site_root + strlen(folder), "/shop");
}

Test(dropins, leftovers_and_what_is_not_a_file_are_ignored)
{
    static const char *const names[] = {"d/a.conf~",     "d/a.conf.dpkg-old", "d/a.conf.rpmnew",
                                        "d/#a.conf#",    "d/.a.conf.swp",     "d/._a.conf",
                                        "d/a.conf.orig", "d/README"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        write_file(names[i], "not a config");
    cr_assert(symlink("someone@host.1", "d/.#a.conf") == 0 && mkdir("d/old.conf", 0700) == 0);
    cr_assert(mkfifo("d/pipe.conf", 0600) == 0 && symlink("../t.conf", "d/main.conf") == 0);
    expect_loaded(MAIN SERVICE(""));
    cr_expect_eq(config->service_count, 1);
}

Test(dropins, every_file_s_mistakes_are_told_under_its_name)
{
    write_file("d/a.conf", "\n\nservices = ( oops );");
    write_file("d/b.conf",
               "lease = 1;\ntype = \"x\";\nsites = { default = \"/\"; };\n" SERVICE(""));
    cr_assert_eq(symlink("gone", "d/c.conf"), 0);
    write_file("t.conf", MAIN SERVICE("") "\n\n\n\nleese = 1;");
    cr_assert_not(load_file("t.conf"));

    static const char *const expected[] = {
        "t.conf:6: unknown key",
        "/d/a.conf:3: syntax error",
        "/d/b.conf:1: \"lease\" belongs in the main config",
        "/d/b.conf:2: \"type\" belongs in a service",
        "/d/b.conf:3: the site \"default\" is already declared in /",
        "/d/b.conf:4: type: \"t\" is already declared in /",
        "/d/c.conf: cannot read the config: No such file",
    };
    const char *at = printed;
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        cr_assert_not_null(at = strstr(at, expected[i]), "%s in %s", expected[i], printed);
}

Test(dropins, a_missing_folder_is_a_mistake_rather_than_no_services)
{
    expect_mistake("\nservices_dir = \"gone\";", "t.conf:2: services_dir: cannot read /");
}
