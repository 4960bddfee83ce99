/* Any bytes become valid UTF-8, and text that was valid is left alone. */
#include "common/text.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool is_text = fuzz_is_utf8((const char *)data, size) && !memchr(data, '\0', size);
    char *readable = text_from_bytes(data, size);
    assert(fuzz_is_utf8(readable, strlen(readable)));
    assert(is_text == (strlen(readable) == size && memcmp(readable, data, size) == 0));
    free(readable);

    char *printable = text_printable(data, size);
    assert(fuzz_is_utf8(printable, strlen(printable)) && !strpbrk(printable, "\n\r\x1b\x7f"));
    free(printable);

    json_t *object = json_object();
    text_set_bytes(object, "data", data, size);
    const json_t *value = json_object_get(object, is_text ? "data" : "data_base64");
    assert(value && json_string_length(value) == (is_text ? size : (size + 2) / 3 * 4));
    json_decref(object);
    return 0;
}
