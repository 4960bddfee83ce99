/* A script's undo on the wire. Its strings carry one byte in each character, as Latin-1 does, so
 * that a folder or a variable that is not UTF-8 survives JSON. */
#include "common/command.h"

#include "common/memory.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static json_t *encode(const char *bytes)
{
    char *text = memory_zeroed(2 * strlen(bytes) + 1);
    char *out = text;
    for (const unsigned char *in = (const unsigned char *)bytes; *in; in++) {
        if (*in >= 0x80)
            *out++ = (char)(0xC0 | *in >> 6);
        *out++ = (char)(*in & (*in >= 0x80 ? 0xBF : 0x7F));
    }
    json_t *value = json_string(text);
    free(text);
    return value;
}

static char *decode(const json_t *value)
{
    char *bytes = memory_string(json_string_value(value));
    if (!bytes)
        return NULL;
    char *out = bytes;
    for (const unsigned char *in = (unsigned char *)bytes; *in; in++) {
        unsigned byte = *in;
        if (byte >= 0x80 && in[1])
            byte = byte << 6 | (*++in & 0x3FU);
        *out++ = (char)byte;
    }
    *out = '\0';
    return bytes;
}

json_t *command_undo_json(const char *text)
{
    json_t *environment = json_array();
    for (char **entry = environ; *entry; entry++)
        json_array_append_new(environment, encode(*entry));
    char *folder = getcwd(NULL, 0);
    json_t *undo = json_pack("{s:o, s:o?, s:o}", "command", encode(text), "folder",
                             folder ? encode(folder) : NULL, "environment", environment);
    free(folder);
    return undo;
}

struct command_result command_run_undo(const json_t *undo, int64_t handle,
                                       const struct blob *output, struct command how)
{
    char *text = decode(json_object_get(undo, "command"));
    if (!text)
        return (struct command_result){.end = COMMAND_UNRUNNABLE,
                                       .status = 126,
                                       .message = memory_string("the undo has no command")};

    const json_t *entries = json_object_get(undo, "environment");
    size_t count = json_array_size(entries);
    char **environment = memory_zeroed((count + 1) * sizeof(*environment));
    for (size_t i = 0; i < count; i++)
        environment[i] = decode(json_array_get(entries, i));
    char *folder = decode(json_object_get(undo, "folder"));
    char *variable = memory_format("ROUSE_HANDLE=%" PRId64, handle);

    how.argv = (char *[]){"/bin/sh", "-euc", text, NULL};
    how.environment = environment;
    how.variables = (char *[]){variable, NULL};
    how.folder = folder;
    how.source = "undo";
    how.input = output;
    how.output = COMMAND_TO_STDERR;
    struct command_result result = command_run(&how);
    for (size_t i = 0; i < count; i++)
        free(environment[i]);
    free(environment);
    free(variable);
    free(folder);
    free(text);
    return result;
}
