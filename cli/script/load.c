#include "cli/script/load.h"

#include "common/memory.h"
#include "common/release.h"
#include "common/script_copy.h"
#include "common/shared_fd.h"
#include "common/words.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *in_release(const char *path)
{
    const char *named = getenv(RELEASE_NAMED_VARIABLE), *release = getenv(RELEASE_VARIABLE);
    if (!named || !release)
        return memory_string(path);
    char *now = realpath(named, NULL);
    bool switched = !now || strcmp(now, release) != 0;
    free(now);
    return switched ? release_path(path, named, release) : memory_string(path);
}

/* The text of this load if `path` is its script, or NULL. */
static char *copy_of(const char *path)
{
    const char *program = getenv(SCRIPT_COPY_PROGRAM);
    int fd = program && strcmp(path, program) == 0 ? shared_fd_open(SCRIPT_COPY_VARIABLE) : -1;
    if (fd < 0)
        return NULL;
    char *text = script_copy_read(fd);
    close(fd);
    return text;
}

char **load_command(char *const *argv, bool records)
{
    char *text = copy_of(argv[0]);
    char *path = text && records ? memory_string(argv[0]) : in_release(argv[0]);
    struct words words = {0};
    words_add(&words, path);
    words_add_all(&words, argv + 1);
    free(path);
    if (!text)
        return words.items;
    const char *copy = getenv(SCRIPT_COPY_VARIABLE) ?: "";
    char **command = script_copy_command(text, strchr(copy, '/'), words.items);
    words_free(words.items);
    free(text);
    return command;
}
