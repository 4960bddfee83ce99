#include "cli/base/payload.h"

#include "common/limits.h"
#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *source_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "stdin" : path;
}

/* Stops one byte past the limit, which is enough to know. */
static bool read_all(int fd, char **data, size_t *size)
{
    size_t capacity = 0;
    while (*size <= LIMIT_PAYLOAD_BYTES) {
        if (*size == capacity) {
            capacity = capacity ? capacity * 2 : 65536;
            if (capacity >= LIMIT_PAYLOAD_BYTES)
                capacity = LIMIT_PAYLOAD_BYTES + 1;
            *data = memory_resize(*data, capacity);
        }
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, *data + *size, capacity - *size));
        if (got <= 0)
            return got == 0;
        *size += (size_t)got;
    }
    return true;
}

bool payload_read(const char *path, struct blob **bytes, struct error *error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    char *data = NULL;
    size_t size = 0;
    *bytes = NULL;
    if (fd < 0 || !read_all(fd, &data, &size))
        error_set(error, ERROR_INVALID, "cannot read %s: %s", source_name(path), strerror(errno));
    else if (size > LIMIT_PAYLOAD_BYTES)
        error_set(error, ERROR_LIMIT, "%s is larger than the limit of %zu MiB; pass a path instead",
                  source_name(path), LIMIT_PAYLOAD_BYTES >> 20);
    else
        *bytes = blob_copy(data, size);
    bool whole = fd >= 0 && *bytes;
    if (fd >= 0 && !is_stdin)
        close(fd);
    free(data);
    return whole;
}

bool payload_from_options(const struct invocation *invocation, enum option_id text,
                          enum option_id file, struct blob **payload, struct error *error)
{
    const char *given = invocation_text(invocation, text);
    *payload = given ? blob_copy(given, strlen(given)) : NULL;
    return given || !invocation_has(invocation, file) ||
           payload_read(invocation_text(invocation, file), payload, error);
}

static bool check_text(const char *path, const struct blob *bytes, struct error *error)
{
    const char *text = blob_data(bytes);
    if (strncmp(text, "\xFF\xFE", 2) == 0 || strncmp(text, "\xFE\xFF", 2) == 0)
        return error_set(error, ERROR_INVALID, "%s is UTF-16; save it as UTF-8", source_name(path));
    if (strlen(text) != blob_size(bytes))
        return error_set(error, ERROR_INVALID,
                         "%s has a NUL byte; --each takes text, with one item on each line",
                         source_name(path));
    return true;
}

static struct blob *gather_items(const char *text, size_t size, size_t *count)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    char *items = memory_resize(NULL, size + 1);
    char *end = items;
    while (*text) {
        /* On any line, since files that were joined with cat keep theirs. */
        if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
            text += strlen(byte_order_mark);
        size_t length = strcspn(text, "\r\n");
        if (strspn(text, " \t") < length) {
            end = mempcpy(end, text, length);
            while (end[-1] == ' ')
                end--;
            *end++ = '\n';
            ++*count;
        }
        text += length + strspn(text + length, "\r\n");
    }
    struct blob *blob = blob_copy(items, (size_t)(end - items));
    free(items);
    return blob;
}

bool payload_read_list(const char *path, struct blob **items, size_t *count, struct error *error)
{
    struct blob *bytes;
    *items = NULL;
    *count = 0;
    if (!payload_read(path, &bytes, error))
        return false;
    bool is_text = check_text(path, bytes, error);
    if (is_text)
        *items = gather_items(blob_data(bytes), blob_size(bytes), count);
    blob_unref(bytes);
    return is_text;
}
