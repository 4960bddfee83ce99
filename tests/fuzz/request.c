/* A start or send that is accepted has all that the store relies on. */
#include "common/instance.h"
#include "common/limits.h"
#include "common/text.h"
#include "tests/fuzz/fuzz.h"

static bool is_name(const char *text)
{
    struct error error;
    return text_check_name("it", text, &error);
}

static void read_start(const json_t *header)
{
    struct start start;
    struct error error = {0};
    if (!start_from_request(&start, header, NULL, "fresh", 1000, &error)) {
        fuzz_check_refusal(&error);
        return;
    }
    assert(is_name(start.id) && is_name(start.address.type));
    assert(start.not_before >= 0 && start.not_before <= LIMIT_TIME_MS);
    assert(json_object_size(start.labels) <= LIMIT_LABELS);
    start_clear(&start);
}

static void read_send(const json_t *header)
{
    struct send send;
    struct error error = {0};
    if (!send_from_request(&send, header, NULL, "fresh", &error)) {
        fuzz_check_refusal(&error);
        return;
    }
    assert(is_name(send.name) && (!send.dedupe || is_name(send.dedupe)));
    if (send.id)
        assert(is_name(send.id) && !send.type && !send.key && !send.or_start);
    else
        assert(is_name(send.type) && is_name(send.key));
    send_clear(&send);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *header = json_loadb((const char *)data, size, 0, NULL);
    if (json_is_object(header)) {
        read_start(header);
        read_send(header);
    }
    json_decref(header);
    return 0;
}
