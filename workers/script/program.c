#include "workers/script/program.h"

#include "common/memory.h"
#include "common/release.h"
#include "common/script_copy.h"
#include "common/shared_fd.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A text up to this size is handed over in the environment, which saves the shell a process. */
#define VARIABLE_BYTES ((size_t)32 << 10)

/* A NULL `value` unsets it. */
static void set(struct words *variables, const char *name, const char *value)
{
    char *entry = value ? memory_format("%s=%s", name, value) : memory_string(name);
    words_add(variables, entry);
    free(entry);
}

static void set_search_path(struct words *variables, const char *named, const char *release)
{
    char *entries = memory_string(getenv("PATH")), *rest = entries, *path = NULL;
    while (rest) {
        char *entry = release_path(strsep(&rest, ":"), named, release);
        char *longer = path ? memory_format("%s:%s", path, entry) : memory_string(entry);
        free(entry);
        free(path);
        path = longer;
    }
    set(variables, "PATH", path);
    free(path);
    free(entries);
}

/* Returns the path of the program in the release. */
static char *enter_release(struct program *program, const char *path, struct words *variables)
{
    const char *named = getenv(RELEASE_NAMED_VARIABLE);
    /* A worker that is started by hand may have inherited another application's variable. */
    if (named && strncmp(path, named, strlen(named)) == 0)
        program->folder = realpath(named, NULL);
    bool linked = named && program->folder && strcmp(program->folder, named) != 0;
    set(variables, RELEASE_VARIABLE, linked ? program->folder : NULL);
    if (!linked)
        return memory_string(path);
    set_search_path(variables, named, program->folder);
    return release_path(path, named, program->folder);
}

static char *read_script(const char *path)
{
    if (!strchr(path, '/') || access(path, X_OK) != 0)
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return NULL;
    char *text = script_copy_read(fd);
    close(fd);
    return text;
}

static int keep(const char *text)
{
    int fd = memfd_create("script", MFD_CLOEXEC);
    if (fd < 0 || write(fd, text, strlen(text)) == (ssize_t)strlen(text))
        return fd;
    close(fd);
    return -1;
}

void program_open(struct program *program, char *const *argv, struct words *variables)
{
    *program = (struct program){0};
    char *path = enter_release(program, argv[0], variables);
    char *text = read_script(path);
    free(path);
    program->copy = text ? keep(text) : -1;
    bool copied = text && program->copy >= 0;
    char *copy = copied ? shared_fd_variable(SCRIPT_COPY_VARIABLE, program->copy)
                        : memory_string(SCRIPT_COPY_VARIABLE);
    words_add(variables, copy);
    set(variables, SCRIPT_COPY_PROGRAM, argv[0]);

    if (!copied || script_copy_needs_file(text)) {
        struct words words = {0};
        words_add_all(&words, argv);
        program->argv = words.items;
    } else if (strlen(text) <= VARIABLE_BYTES) {
        set(variables, SCRIPT_COPY_TEXT, text);
        program->argv = script_copy_command(text, NULL, argv);
    } else {
        program->argv = script_copy_command(text, strchr(copy, '/'), argv);
    }
    free(copy);
    free(text);
}

void program_close(struct program *program)
{
    words_free(program->argv);
    free(program->folder);
    if (program->copy >= 0)
        close(program->copy);
}
