#include "cli/commands/tries.h"

#include "cli/base/output.h"
#include "common/clock.h"
#include "common/duration.h"
#include "common/memory.h"
#include "common/timestamp.h"

#include <stdlib.h>
#include <sys/param.h>

char *tries_name(const json_t *try)
{
    const json_t *path = json_object_get(try, "path");
    char *name = memory_string(output_field(try, "name"));
    for (size_t i = json_array_size(path); i-- > 0;) {
        char *inner = name;
        name = memory_format("%s/%s", json_string_value(json_array_get(path, i)) ?: "", inner);
        free(inner);
    }
    return name;
}

char *tries_age(const char *began)
{
    int64_t then;
    char text[DURATION_TEXT_SIZE];
    if (!timestamp_parse(began, &then, &(struct error){0}))
        return memory_string("");
    return memory_string(duration_format(MAX(clock_wall() - then, 0) / 1000 * 1000, text));
}

char *tries_describe(const json_t *try)
{
    char *name = tries_name(try), *age = tries_age(output_field(try, "began"));
    const char *progress = output_field(try, "progress");
    char *text = memory_format("%s, try %lld, for %s%s%s", name,
                               json_integer_value(json_object_get(try, "attempt")), age,
                               *progress ? ": " : "", progress);
    free(age);
    free(name);
    return text;
}
