#include "common/instance.h"
#include "common/limits.h"
#include "common/memory.h"

#include <criterion/criterion.h>
#include <stdio.h>

static struct start start;
static struct send send;
static struct error error;

static void release(void)
{
    start_clear(&start);
    send_clear(&send);
}

TestSuite(request, .fini = release);

/* JSON written with single quotes. */
static json_t *header_of(const char *text)
{
    char *copy = memory_string(text);
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *header = json_loads(copy, 0, NULL);
    cr_assert_not_null(header, "%s", text);
    free(copy);
    return header;
}

static bool read_start(const char *text)
{
    json_t *header = header_of(text);
    bool good = start_from_request(&start, header, NULL, "fresh", 1000, &error);
    json_decref(header);
    return good;
}

static bool read_send(const char *text)
{
    json_t *header = header_of(text);
    bool good = send_from_request(&send, header, NULL, "fresh", &error);
    json_decref(header);
    return good;
}

Test(request, a_start_without_an_id_gets_the_fresh_one_and_counts_from_now)
{
    cr_assert(read_start("{'type':'t','instance':null,'after':50,'labels':{'a':''}}"));
    cr_expect_str_eq(start.id, "fresh");
    cr_expect_str_eq(start.address.type, "t");
    cr_expect_eq(start.not_before, 1050);
    cr_expect_eq(json_object_size(start.labels), 1);
}

Test(request, a_bad_start_names_its_field)
{
    const char *cases[][2] = {
        {"{}", "\"type\" is missing"},
        {"{'type':7}", "\"type\" must be a string"},
        {"{'type':'t','instance':''}", "the instance is empty"},
        {"{'type':'t','after':-1}", "\"after\" must be a whole number"},
        {"{'type':'t','at':1.5}", "\"at\" must be a whole number"},
        {"{'type':'t','after':1,'at':1}", "not both"},
        {"{'type':'t','after':253402300799999}", "9999"},
        {"{'type':'t','labels':[]}", "\"labels\" must be an object"},
        {"{'type':'t','labels':{'a':1}}", "label \"a\" must be a string"},
        {"{'type':'t','labels':{'a':'\\n'}}", "control character"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_not(read_start(cases[i][0]), "%s", cases[i][0]);
        cr_expect(strstr(error.message, cases[i][1]), "%s", error.message);
    }
}

Test(request, labels_past_the_limit_are_refused)
{
    json_t *header = header_of("{'type':'t','labels':{}}");
    for (int count = 1; count <= LIMIT_LABELS + 1; count++) {
        char name[16];
        snprintf(name, sizeof(name), "%d", count);
        json_object_set_new(json_object_get(header, "labels"), name, json_string("x"));
        cr_assert_eq(start_from_request(&start, header, NULL, "i", 0, &error),
                     count <= LIMIT_LABELS);
        start_clear(&start);
    }
    cr_expect_eq(error.code, ERROR_LIMIT);
    json_decref(header);
}

Test(request, a_keyed_send_can_carry_a_start)
{
    cr_assert(read_send("{'type':'t','key':'k','name':'n','start':true}"));
    cr_expect_str_eq(send.key, "k");
    cr_expect_str_eq(send.or_start->id, "fresh");
    cr_expect_str_eq(send.or_start->address.type, "t");
}

Test(request, a_send_has_a_name_and_exactly_one_recipient)
{
    cr_expect_not(read_send("{'instance':'i'}"));
    cr_expect_not(read_send("{'name':'n'}"));
    cr_expect_not(read_send("{'name':'n','key':'k'}"));
    cr_expect_not(read_send("{'name':'n','instance':'i','type':'t','key':'k'}"));
    cr_expect_not(read_send("{'name':'n','instance':'i','start':true}"));
    cr_assert(read_send("{'name':'n','instance':'i'}"));
    cr_expect_null(send.or_start);
}
