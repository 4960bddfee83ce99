#include "activator/known_store.h"

#include "common/location.h"
#include "common/log.h"
#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct note {
    char *text, *by_config, *in_run_dir;
};

static struct note note_of(const struct config *config)
{
    char *store = location_shown(config->store);
    struct note note = {memory_format("%s\n", store), memory_format("%s.store", config->path),
                        memory_format("%s/roused.store", config->run_dir)};
    free(store);
    return note;
}

static void note_clear(struct note *note)
{
    free(note->text);
    free(note->by_config);
    free(note->in_run_dir);
}

static bool holds(const char *path, const char *text)
{
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    size_t size = strlen(text);
    char *found = memory_resize(NULL, size);
    bool same = read(fd, found, size) == (ssize_t)size && memcmp(found, text, size) == 0;
    free(found);
    close(fd);
    return same;
}

static void sync_folder(char *path)
{
    int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    fsync(folder);
    close(folder);
}

/* The note is renamed into place, so that no link which somebody left there is followed. */
static bool put(const char *path, const char *text)
{
    char *draft = memory_format("%s-XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    size_t size = strlen(text);
    bool done = fd >= 0 && write(fd, text, size) == (ssize_t)size && fsync(fd) == 0 &&
                rename(draft, path) == 0;
    int cause = errno;
    if (done)
        sync_folder(draft);
    else if (fd >= 0)
        unlink(draft);
    if (fd >= 0)
        close(fd);
    free(draft);
    errno = cause;
    return done;
}

bool known_store_recall(const struct config *config)
{
    struct note note = note_of(config);
    bool known = holds(note.by_config, note.text) || holds(note.in_run_dir, note.text);
    note_clear(&note);
    return known;
}

void known_store_note(const struct config *config)
{
    struct note note = note_of(config);
    if (!put(note.by_config, note.text)) {
        log_info("cannot write %s (%m), so the store is known to have existed only while the "
                 "run_dir lasts",
                 note.by_config);
        put(note.in_run_dir, note.text);
    }
    note_clear(&note);
}
