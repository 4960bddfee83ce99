#include "common/memory.h"
#include "tests/unit/config/fixture.h"

#include <malloc.h>
#include <unistd.h>

TestSuite(reload, .init = fixture_open, .fini = fixture_close);

static struct config *carried(const struct config *original)
{
    json_t *sent = config_to_json(original);
    char *text = json_dumps(sent, JSON_COMPACT);
    json_t *received = json_loads(text, 0, NULL);
    struct error error;
    struct config *copy = config_from_json(received, &error);
    cr_assert_not_null(copy, "%s", error.message);
    json_t *again = config_to_json(copy);
    cr_expect(json_equal(sent, again));
    json_decref(again);
    json_decref(received);
    json_decref(sent);
    free(text);
    return copy;
}

Test(reload, a_config_survives_the_link_even_where_it_is_not_utf8)
{
    expect_loaded("admin_group = 7; lease = 9; sites = { s = \"/caf\\xe9\"; };" SERVICE(
        "site = \"s\"; args = [ \"\\xff\\x80é\", \"\" ]; rate = \"3/m\"; allow_group = 8; nice = 0;"
        "memory_max = \"8G\"; rapid_fail = { count = 2; }; on_error = \"suspend\";"));
    struct config *copy = carried(config);
    const struct config_service *service = config_service(copy, "t");
    cr_expect(copy->admin_group.gid == 7 && copy->lease == 9000 && service->allow_group.gid == 8);
    cr_expect_str_eq(copy->path, config->path);
    cr_expect_str_eq(service->site_root, "/caf\xe9");
    cr_expect_str_eq(service->args.items[0], "\xff\x80é");
    cr_expect(service->rate.count == 3 && service->rate.interval == 60000 && service->nice == 0);
    cr_expect(service->rapid_fail.count == 2 && service->rapid_fail.interval == 300000);
    cr_expect(service->memory_max == INT64_C(8) << 30 && service->suspend_on_error);
    cr_expect(config_same_process(service, config->services));
    config_free(copy);

    struct error error;
    cr_expect_null(config_from_json(NULL, &error));
}

Test(reload, only_what_a_process_was_started_with_outdates_it)
{
    static const struct {
        const char *text;
        bool same;
    } cases[] = {
        {SERVICE("max_workers = 9; idle_timeout = 1; rate = \"1/s\"; allow_group = 0;"), true},
        {SERVICE("recycle_runs = 1; args = [ ];"), true},
        {SERVICE("args = [ \"a\" ];"), false},
        {SERVICE("environment = [ \"A=1\" ];"), false},
        {SERVICE("memory_max = \"1G\";"), false},
        {SERVICE("nice = 0;"), false},
        {SERVICE("no_new_privileges = true;"), false},
        {"sites = { default = \"/srv\"; };" SERVICE(""), false},
    };
    expect_loaded(SERVICE(""));
    struct config *old = config_ref(config);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_loaded(cases[i].text);
        cr_expect_eq(config_same_process(old->services, config->services), cases[i].same, "%s",
                     cases[i].text);
    }
    if (geteuid() == 0) {
        expect_loaded(SERVICE("user = \"nobody\";"));
        cr_expect_not(config_same_process(old->services, config->services));
    }
    config_free(old);
}

Test(reload, names_the_key_that_needs_a_restart)
{
    static const char *const keys[] = {"store", "run_dir", "machine", "lease", "user"};
    expect_loaded("");
    struct config *old = config_ref(config);
    struct error error;
    for (size_t i = 0; i < COUNT_OF(keys) - (geteuid() != 0); i++) {
        char *text = memory_format("%s = \"1\";", keys[i]);
        expect_loaded(text);
        cr_expect_not(config_reloadable(old, config, &error));
        cr_expect_eq(strstr(error.message, keys[i]), error.message);
        free(text);
    }
    expect_loaded("detection_period = 1; admin_group = 0;" SERVICE(""));
    cr_expect(config_reloadable(old, config, &error));
    config_free(old);
}

/* Only glibc says how much memory is in use. */
#ifdef __GLIBC__
Test(reload, a_thousand_types_take_less_than_a_mebibyte)
{
    FILE *file = fopen("t.conf", "w");
    fputs("defaults = { environment = [ \"TZ=UTC\" ]; allow_group = 0; }; services = (", file);
    for (int i = 0; i < 1000; i++)
        fprintf(file, "{ type = \"type-%d\"; service = \"program-%d.sh\"; },\n", i, i);
    fputs(");", file);
    fclose(file);

    struct mallinfo2 before = mallinfo2();
    cr_assert(load_file("t.conf"));
    struct mallinfo2 after = mallinfo2();
    cr_expect_lt(after.uordblks + after.hblkhd, before.uordblks + before.hblkhd + (1 << 20));
    struct config *copy = carried(config);
    cr_expect_str_eq(config_service(copy, "type-999")->address.service, "program-999.sh");
    config_free(copy);
}
#endif
