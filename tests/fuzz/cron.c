/* A rule that is accepted is due again and again, each time later than the last. */
#include "common/cron.h"
#include "common/clock.h"
#include "tests/fuzz/fuzz.h"

#define BEFORE_A_CHANGE INT64_C(1901140000000) /* 2030-03-30 */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct error error = {0};
    struct cron cron;
    if (cron_parse(text, &cron, &error)) {
        int64_t first = cron_next(&cron, "Europe/Berlin", BEFORE_A_CHANGE);
        int64_t second = cron_next(&cron, "Europe/Berlin", first);
        assert(first > BEFORE_A_CHANGE);
        assert(!cron_is_local(&cron) || second != NEVER);
        if (second != NEVER)
            assert(cron_latest(&cron, "Europe/Berlin", BEFORE_A_CHANGE, second - 1) == first);
    } else {
        fuzz_check_refusal(&error);
    }
    free(text);
    return 0;
}
