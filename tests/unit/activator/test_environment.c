#include "activator/environment.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char **variables;
static struct config_identity user = {.inherited = true};
static const char *secret = "s3";

static void build(char **given, size_t count)
{
    variables = environment_build(&(struct environment_setup){
        .config = &(struct config){.run_dir = "/run/r", .machine = "m1"},
        .service = &(struct config_service){.address.type = "job",
                                            .identity = &user,
                                            .environment = {given, count}},
        .bin_folder = "/opt/bin",
        .application = "/srv/app",
        .folders = "/var/f",
        .secret = secret,
    });
}

static const char *value_of(const char *name)
{
    const char *found = NULL;
    size_t length = strlen(name);
    for (char **entry = variables; *entry; entry++) {
        if (strncmp(*entry, name, length) != 0 || (*entry)[length] != '=')
            continue;
        cr_assert_null(found, "%s is there twice", name);
        found = *entry + length + 1;
    }
    return found;
}

static void release(void)
{
    environment_free(variables);
}

TestSuite(environment, .fini = release);

Test(environment, only_the_documented_variables_are_inherited)
{
    setenv("API_TOKEN", "private", 1);
    setenv("LANG", "de_DE.UTF-8", 1);
    build(NULL, 0);
    cr_assert_null(value_of("API_TOKEN"));
    cr_assert_str_eq(value_of("LANG"), "de_DE.UTF-8");
    cr_assert_str_eq(value_of("ROUSE_SOCKET"), "/run/r/rouse.sock");
}

Test(environment, a_daemon_with_no_environment_still_gives_a_usable_one)
{
    static const char *const basics[] = {"HOME", "USER", "LANG", "PATH"};
    for (size_t i = 0; i < 4; i++)
        unsetenv(basics[i]);
    user = (struct config_identity){.name = "ann", .home = "/home/ann", .inherited = true};
    build(NULL, 0);
    cr_assert_str_eq(value_of("HOME"), "/home/ann");
    cr_assert_str_eq(value_of("USER"), "ann");
    cr_assert_str_eq(value_of("LANG"), "C.UTF-8");
    cr_assert_str_eq(value_of("PATH"), "/opt/bin:/usr/local/bin:/usr/bin:/bin");
}

Test(environment, a_service_overrides_the_basics_but_not_what_rouse_needs)
{
    build((char *[]){"HOME=/srv", "HOMEPAGE=a=b", "PATH=/opt/bin2", "ROUSE_TYPE=other"}, 4);
    cr_assert_str_eq(value_of("HOME"), "/srv");
    cr_assert_str_eq(value_of("HOMEPAGE"), "a=b");
    cr_assert_str_eq(value_of("PATH"), "/opt/bin:/opt/bin2");
    cr_assert_str_eq(value_of("ROUSE_TYPE"), "job");
}

Test(environment, another_user_gets_its_own_home_and_name)
{
    setenv("HOME", "/root", 1);
    user = (struct config_identity){.name = "shop", .home = "/srv/shop"};
    build(NULL, 0);
    cr_assert_str_eq(value_of("HOME"), "/srv/shop");
    cr_assert_str_eq(value_of("USER"), "shop");
}

Test(environment, a_template_gets_its_channel_in_place_of_a_secret)
{
    secret = NULL;
    build(NULL, 0);
    cr_assert_str_eq(value_of("ROUSE_TEMPLATE"), "3");
    cr_assert_null(value_of("ROUSE_WORKER"));
}

Test(environment, a_path_that_has_rouse_keeps_its_order)
{
    setenv("PATH", "/venv/bin:/opt/bin", 1);
    build(NULL, 0);
    cr_assert_str_eq(value_of("PATH"), "/venv/bin:/opt/bin");
}

Test(environment, an_empty_path_does_not_come_to_mean_the_current_folder)
{
    build((char *[]){"PATH="}, 1);
    cr_assert_str_eq(value_of("PATH"), "/opt/bin");
}
