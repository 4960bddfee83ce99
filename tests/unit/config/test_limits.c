#include "common/clock.h"
#include "common/memory.h"
#include "tests/unit/config/fixture.h"

TestSuite(limits, .init = fixture_open, .fini = fixture_close);

static const struct config_service *with(const char *key, const char *value)
{
    char *text = memory_format(SERVICE("%s = %s;"), key, value);
    expect_loaded(text);
    free(text);
    return config->services;
}

Test(limits, are_off_unless_set_and_a_service_can_turn_a_default_off)
{
    static const char *const texts[] = {
        SERVICE(""),
        "defaults = { rate = \"1/s\"; nice = 0; memory_max = \"1G\"; cpu_max = \"5%\";"
        " recycle_after = 9; max_running = 2; no_new_privileges = true; };" SERVICE(
            "rate = \"off\"; nice = \"OFF\"; memory_max = \"unlimited\"; cpu_max = false;"
            "recycle_after = \"never\"; max_running = \"none\"; no_new_privileges = \"no\";"),
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        expect_loaded(texts[i]);
        const struct config_service *service = config->services;
        cr_expect(!service->rate.count && !service->memory_max && !service->cpu_max);
        cr_expect(!service->max_running && !service->no_new_privileges);
        cr_expect_eq(service->nice, CONFIG_NICE_OFF);
        cr_expect_eq(service->recycle_after, NEVER);
    }
}

Test(limits, a_size_means_the_same_however_it_is_written)
{
    static const char *const sizes[] = {
        "\"512M\"",  "\"512m\"",    "\" 512 MB \"", "\"512MiB\"", "\"0.5G\"",
        "\".5 gb\"", "\"524288k\"", "\"512Mi\"",    "536870912",  "\"536870912 bytes\""};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        cr_expect_eq(with("memory_max", sizes[i])->memory_max, 512 << 20, "%s", sizes[i]);
    cr_expect_eq(with("recycle_memory", "8589934592")->recycle_memory, INT64_C(8) << 30);
}

Test(limits, rates_and_shares_of_a_cpu_are_read_as_people_write_them)
{
    static const struct {
        const char *text;
        struct config_rate rate;
    } rates[] = {
        {"\"10/s\"", {10, 1000}},   {"\"100 / min\"", {100, 60000}},
        {"\"1/5s\"", {1, 5000}},    {"\"3 Per Hour\"", {3, 3600000}},
        {"\"2/250 ms\"", {2, 250}}, {"\"7 per 2 days\"", {7, 172800000}},
    };
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        struct config_rate rate = with("rate", rates[i].text)->rate;
        cr_expect(rate.count == rates[i].rate.count && rate.interval == rates[i].rate.interval,
                  "%s", rates[i].text);
    }
    cr_expect_eq(with("cpu_max", "\"50 %\"")->cpu_max, 50);
    cr_expect_eq(with("cpu_max", "\"1.15 CPUs\"")->cpu_max, 115);
    cr_expect_eq(with("cpu_max", "\"0.01 core\"")->cpu_max, 1);
    cr_expect_eq(with("nice", "-5")->nice, -5);
    cr_expect(with("no_new_privileges", "true")->no_new_privileges);
}

Test(limits, an_ambiguous_or_impossible_value_is_refused_with_what_would_do)
{
    static const char *const cases[][2] = {
        {SERVICE("memory_max = 512;"), "at least \"1M\", or \"off\"; 512 is 512 bytes"},
        {SERVICE("memory_max = \"1,5G\";"), "is not a size"},
        {SERVICE("memory_max = \"-1G\";"), "is not a size"},
        {SERVICE("memory_max = \"50%\";"), "is not a size"},
        {SERVICE("memory_max = \"99999999999999999999T\";"), "at most"},
        {SERVICE("memory_max = [ 1 ];"), "must be a size"},
        {SERVICE("cpu_max = 50;"), "needs a unit"},
        {SERVICE("cpu_max = \"0%\";"), "must be from \"1%\""},
        {SERVICE("rate = 10;"), "is not a rate"},
        {SERVICE("rate = \"10/\";"), "is not a rate"},
        {SERVICE("rate = \"0.5/s\";"), "like \"1/5s\""},
        {SERVICE("rate = \"0/s\";"), "from 1 to"},
        {SERVICE("rate = \"1/0s\";"), "is zero"},
        {SERVICE("rate = \"1/month\";"), "vary in length"},
        {SERVICE("rate = \"1/never\";"), "is not a duration"},
        {SERVICE("max_running = 0;"), "or \"off\", not 0"},
        {SERVICE("max_running = true;"), "not true"},
        {SERVICE("nice = 20;"), "from -20 to 19"},
        {SERVICE("no_new_privileges = \"maybe\";"), "true or false"},
        {SERVICE("min_workers = 5;"), "min_workers is 5, which is above max_workers (4)"},
        {"defaults = { min_workers = 3; };\n" SERVICE("max_workers = 2;"), "t.conf:2: min_workers"},
        {"defaults = { min_workers = 5; };\n" SERVICE(""), "t.conf:1: min_workers"},
        {"max_workers = 2;" SERVICE("min_workers = 3;"), "top-level max_workers (2)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_mistake(cases[i][0], cases[i][1]);
}
