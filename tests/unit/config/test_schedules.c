#include "common/clock.h"
#include "common/memory.h"
#include "tests/unit/config/fixture.h"

TestSuite(schedules, .init = fixture_open, .fini = fixture_close);

#define SCHEDULE(keys) SERVICE("schedules = ( { " keys " } );")

Test(schedules, are_inherited_replaced_and_carried_to_the_host)
{
    expect_loaded("defaults = { on_failure = \"b\"; retention = \"2 days\"; service = \"s\";"
                  "  schedules = ( { name = \"n\"; cron = \"@daily\"; } ); };"
                  "services = ( { type = \"a\"; }, { type = \"b\"; on_failure = \"off\";"
                  "  retention = \"forever\"; schedules = ( { name = \"m\"; cron = \"0 0 * * 7\";"
                  "  timezone = \"Asia/Tokyo\"; input = \"\\xff\"; overlap = \"allow\";"
                  "  missed = \"skip\"; } ); } );");
    json_t *sent = config_to_json(config);
    struct config *copy = config_from_json(sent, &(struct error){0});
    const struct config_service *a = config_service(copy, "a"), *b = config_service(copy, "b");
    cr_expect_str_eq(a->on_failure, "b");
    cr_expect(a->retention == INT64_C(172800000) && b->retention == NEVER && !b->on_failure);
    cr_assert(a->schedules.count == 1 && b->schedules.count == 1);
    const struct config_schedule *plain = a->schedules.items, *full = b->schedules.items;
    cr_expect(!plain->timezone && !plain->input && strcmp(plain->overlap, "skip") == 0 &&
              !plain->skip_missed);
    cr_expect_str_eq(full->timezone, "Asia/Tokyo");
    cr_expect_str_eq(full->input, "\xff");
    cr_expect(strcmp(full->overlap, "allow") == 0 && full->skip_missed);
    config_free(copy);
    json_decref(sent);
}

Test(schedules, mistakes_are_named)
{
    static const char *const cases[][2] = {
        {SERVICE("schedules = \"@daily\";"), "schedules: must look like"},
        {SERVICE("schedules = ( \"@daily\" );"), "a schedule must look like"},
        {SERVICE("overlap = \"skip\";"), "\"overlap\" belongs in a schedule"},
        {SCHEDULE("name = \"n\";"), "this schedule has no \"cron\""},
        {SCHEDULE("name = \"n\"; cron = \"0 24 * * *\";"), "cron: the hour cannot be \"24\""},
        {SCHEDULE("name = \"n\"; cron = \"@daily\"; timezone = \"Berlin\";"),
         "timezone: \"Berlin\""},
        {SCHEDULE("name = \"n\"; cron = \"@daily\"; missed = \"all\";"), "\"once\" or \"skip\""},
        {SCHEDULE("name = \"n\"; cron = \"@daily\"; }, { name = \"n\"; cron = \"@hourly\";"),
         "already has a schedule \"n\""},
        {"\n" SERVICE("on_failure = \"pager\";"), "t.conf:2: on_failure: no service has the type"},
        {SERVICE("retention = 0;"), "must be at least 1s"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_mistake(cases[i][0], cases[i][1]);
}
