#include "common/run_file.h"

#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static short lock(int file, int command, short type, off_t mark)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = mark, .l_len = 1};
    if (file < 0 || fcntl(file, command, &range) != 0)
        return F_UNLCK;
    return range.l_type;
}

void run_file_mark(int file, off_t mark)
{
    lock(file, F_OFD_SETLK, F_RDLCK, mark);
}

void run_file_unmark(int file, off_t mark)
{
    lock(file, F_OFD_SETLK, F_UNLCK, mark);
}

bool run_file_is_marked(int file, off_t mark)
{
    return lock(file, F_OFD_GETLK, F_WRLCK, mark) != F_UNLCK;
}

static size_t size_of(int file)
{
    struct stat status;
    return file >= 0 && fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
}

void run_file_note_operation(int file)
{
    if (file >= 0)
        TEMP_FAILURE_RETRY(pwrite(file, "\n", 1, 0));
}

bool run_file_has_operations(int file)
{
    return size_of(file) > 0;
}

void run_file_note_leftover(int file, pid_t id, const char *step)
{
    if (file >= 0 && size_of(file) < RUN_FILE_MOST_BYTES && fcntl(file, F_SETFL, O_APPEND) == 0)
        dprintf(file, "%d %s\n", id, step);
}

char *run_file_leftovers(int file)
{
    if (size_of(file) <= 1)
        return NULL;
    char *lines = memory_zeroed(RUN_FILE_MOST_BYTES + 1);
    if (pread(file, lines, RUN_FILE_MOST_BYTES, 1) > 0)
        return lines;
    free(lines);
    return NULL;
}
