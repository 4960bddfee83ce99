#include "activator/known_store.h"

#include "common/location.h"
#include "common/log.h"
#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The note has a line for each store, newest first. Lines past this size are forgotten. */
#define MOST_BYTES ((size_t)64 << 10)

struct note {
    char *by_config, *in_run_dir;
    char *store;  /* the config's, as it is noted */
    char *others; /* the lines for all other stores */
    bool known;   /* it has a line for `store` */
};

static void read_lines(struct note *note, const char *path)
{
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    char *text = memory_zeroed(MOST_BYTES + 1), *line = text;
    bool readable = read(fd, text, MOST_BYTES) > 0;
    for (char *end; readable && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if (strcmp(line, note->store) == 0) {
            note->known = true;
            continue;
        }
        char *longer = memory_format("%s%s\n", note->others, line);
        free(note->others);
        note->others = longer;
    }
    free(text);
    close(fd);
}

static struct note note_of(const struct config *config)
{
    struct note note = {memory_format("%s.store", config->path),
                        memory_format("%s/roused.store", config->run_dir),
                        location_shown(config->store), memory_string("")};
    note.store[strcspn(note.store, "\n")] = '\0';
    read_lines(&note, note.by_config);
    if (!note.known)
        read_lines(&note, note.in_run_dir);
    return note;
}

static void note_clear(struct note *note)
{
    free(note->by_config);
    free(note->in_run_dir);
    free(note->store);
    free(note->others);
}

static bool is_missing(const char *store)
{
    struct stat file;
    return !location_is_postgres(store) &&
           (stat(store, &file) == 0 ? file.st_size == 0 : errno == ENOENT);
}

/* If every earlier store has gone too, the config most likely names the place to which one was
 * moved, and either that is mistyped or its disk is not there yet. */
static bool seems_moved(const struct note *note)
{
    char *lines = memory_string(note->others), *rest = NULL;
    bool moved = *lines && is_missing(note->store);
    for (const char *line = strtok_r(lines, "\n", &rest); moved && line;
         line = strtok_r(NULL, "\n", &rest))
        moved = is_missing(line);
    free(lines);
    return moved;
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
    bool known = note.known || seems_moved(&note);
    note_clear(&note);
    return known;
}

char *known_store_doubt(const struct config *config)
{
    struct note note = note_of(config);
    char *doubt = NULL;
    if (!note.known && *note.others && is_missing(note.store))
        doubt = memory_format("there is no store at %s, and this config used %.*s before; if that "
                              "is a mistake, correct `store`, or else %s",
                              note.store, (int)strcspn(note.others, "\n"), note.others,
                              seems_moved(&note) ? "the daemon waits for the file"
                                                 : "the daemon begins with an empty one");
    note_clear(&note);
    return doubt;
}

void known_store_note(const struct config *config)
{
    struct note note = note_of(config);
    char *text = memory_format("%s\n%s", note.store, note.others);
    if (!put(note.by_config, text)) {
        log_info("cannot write %s (%m), so the store is known to have existed only while the "
                 "run_dir lasts",
                 note.by_config);
        put(note.in_run_dir, text);
    }
    free(text);
    note_clear(&note);
}
