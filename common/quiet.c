#include "common/quiet.h"

#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* One small write, so a read that empties the pipe never has half of it. */
static const char MARK[] = "\0rouse: replay ends";

char *quiet_variable(int pipe)
{
    struct stat file = {0};
    fstat(pipe, &file);
    return memory_format("ROUSE_QUIET=%ju/proc/%d/fd/%d", (uintmax_t)file.st_ino, getpid(), pipe);
}

/* The variable may outlive its pipe, and the path then names something else. */
static bool is_named(int fd)
{
    const char *value = getenv("ROUSE_QUIET");
    struct stat file;
    return value && fstat(fd, &file) == 0 && S_ISFIFO(file.st_mode) &&
           file.st_ino == strtoumax(value, NULL, 10);
}

bool quiet_covers_stderr(void)
{
    return is_named(STDERR_FILENO);
}

void quiet_end(void)
{
    const char *value = getenv("ROUSE_QUIET");
    const char *path = value ? strchr(value, '/') : NULL;
    int found = path ? open(path, O_PATH | O_CLOEXEC) : -1;
    if (found < 0)
        return;
    char *checked = memory_format("/proc/self/fd/%d", found);
    /* Open for reading too, it neither waits for a reader nor raises SIGPIPE. */
    int pipe = is_named(found) ? open(checked, O_RDWR | O_CLOEXEC) : -1;
    if (pipe >= 0) {
        TEMP_FAILURE_RETRY(write(pipe, MARK, sizeof(MARK)));
        close(pipe);
    }
    free(checked);
    close(found);
}

size_t quiet_strip(char *bytes, size_t size, size_t *first)
{
    *first = SIZE_MAX;
    size_t at = 0;
    for (char *mark; (mark = memmem(bytes + at, size - at, MARK, sizeof(MARK)));) {
        at = (size_t)(mark - bytes);
        size -= sizeof(MARK);
        memmove(mark, mark + sizeof(MARK), size - at);
        if (*first == SIZE_MAX)
            *first = at;
    }
    return size;
}
