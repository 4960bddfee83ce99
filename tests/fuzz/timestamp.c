/* A time that is accepted is in range, and is read back unchanged from its written form. */
#include "common/timestamp.h"
#include "common/limits.h"
#include "tests/fuzz/fuzz.h"

__attribute__((constructor)) static void use_a_zone_whose_clocks_change(void)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct error error = {0};
    int64_t ms, again;
    if (timestamp_parse(text, &ms, &error)) {
        char written[TIMESTAMP_TEXT_SIZE];
        assert(ms >= 0 && ms <= LIMIT_TIME_MS);
        assert(timestamp_parse(timestamp_format(ms, written), &again, &error));
        assert(again == ms);
    } else {
        fuzz_check_refusal(&error);
    }
    free(text);
    return 0;
}
