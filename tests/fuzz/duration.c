/* A duration that is accepted is in range, and its written form is at most a little shorter. */
#include "common/duration.h"
#include "common/clock.h"
#include "common/limits.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct error error = {0};
    int64_t ms, again;
    if (duration_parse(text, &ms, &error)) {
        char written[DURATION_TEXT_SIZE];
        assert(ms == NEVER || (ms >= 0 && ms <= LIMIT_TIME_MS));
        assert(duration_parse(duration_format(ms, written), &again, &error));
        assert(again <= ms && ms - again <= ms / 24);
    } else {
        fuzz_check_refusal(&error);
    }
    free(text);
    return 0;
}
