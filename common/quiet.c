#include "common/quiet.h"

#include "common/shared_fd.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#define VARIABLE "ROUSE_QUIET"

/* One small write, so a read that empties the pipe never has half of it. */
static const char MARK[] = "\0rouse: replay ends";

char *quiet_variable(int pipe)
{
    return shared_fd_variable(VARIABLE, pipe);
}

bool quiet_covers_stderr(void)
{
    return shared_fd_is(VARIABLE, STDERR_FILENO);
}

void quiet_end(void)
{
    int pipe = shared_fd_open(VARIABLE);
    if (pipe < 0)
        return;
    TEMP_FAILURE_RETRY(write(pipe, MARK, sizeof(MARK)));
    close(pipe);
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
