/* What the fuzz targets share. Beyond not crashing, each asserts what must hold for any input. */
#pragma once

#include "common/error.h"

#include <assert.h>
#include <jansson.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Jansson is the independent judge of UTF-8. */
static inline bool fuzz_is_utf8(const char *text, size_t size)
{
    json_t *string = json_stringn(text, size);
    bool valid = string != NULL;
    json_decref(string);
    return valid;
}

static inline void fuzz_check_refusal(const struct error *error)
{
    assert(error->code != ERROR_NONE && *error->message);
    assert(fuzz_is_utf8(error->message, strlen(error->message)));
}
