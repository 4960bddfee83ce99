#include "common/memory.h"
#include "tests/unit/config/fixture.h"

static void open_with_billing(void)
{
    fixture_open();
    expect_loaded(
        "sites = { shop = \"/srv/shop\"; }; services = ( { type = \"bill\"; site = \"shop\";"
        "service = \"v2\"; former_services = [ \"./v1\" ]; } );");
}

TestSuite(resolve, .init = open_with_billing, .fini = fixture_close);

Test(resolve, current_and_former_addresses_resolve)
{
    const struct address addresses[] = {
        config->services[0].address,
        {"bill", "spawn", "shop", ".", "v1", "script"},
        {"bill", "spawn", "shop", "releases/1..2", "v2", "worker"},
    };
    struct error error;
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        cr_expect_eq(config_resolve(config, &addresses[i], &error), config->services, "%zu", i);
}

Test(resolve, a_stored_address_cannot_choose_another_program)
{
    const struct {
        struct address address;
        const char *reason;
    } cases[] = {
        {{"other", "spawn", "shop", ".", "v2", "script"}, "not in this machine's config"},
        {{"bill", "spawn", "default", ".", "v2", "script"}, "stored site"},
        {{"bill", "spawn", "shop", "..", "v2", "script"}, "outside its site"},
        {{"bill", "spawn", "shop", "a//../../b", "v2", "script"}, "outside its site"},
        {{"bill", "spawn", "shop", "/tmp", "v2", "script"}, "outside its site"},
        {{"bill", "spawn", "shop", ".", "../v2", "script"}, "former_services"},
        {{"bill", "spawn", "shop", ".", "v0", "script"}, "former_services"},
        {{"bill", "thread", "shop", ".", "v2", "script"}, "activation \"thread\""},
        {{"bill", "spawn", "shop", ".", "v2", "applet"}, "kind \"applet\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        cr_assert_null(config_resolve(config, &cases[i].address, &error), "%zu", i);
        cr_expect(strstr(error.message, cases[i].reason), "%s", error.message);
    }
}
