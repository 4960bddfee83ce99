#include "common/stored_command.h"

#include "common/memory.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The file is a row of fields, each a letter, a value of any bytes, and a NUL. A reader passes over
 * letters that it does not know. */
#define FILE_NAME "command"

enum field {
    FIELD_ID = 'i',
    FIELD_FOLDER = 'f',
    FIELD_ORIGINAL = 'o',
    FIELD_SCRIPT = 's',
    FIELD_RETRIES = 'r',
    FIELD_UMASK = 'u',
    FIELD_ARGUMENT = 'a',
    FIELD_VARIABLE = 'v',
    FIELD_END = '.',
};

void stored_command_clear(struct stored_command *command)
{
    free(command->id);
    free(command->folder);
    free(command->original);
    words_free(command->argv.items);
    words_free(command->environment.items);
    *command = (struct stored_command){0};
}

char *stored_command_home(const char *root, const char *id)
{
    return memory_format("%s/%016" PRIx64, root, text_hash(id));
}

int stored_command_open(const char *home, const char *name, int flags)
{
    char *path = memory_format("%s/%s", home, name);
    int fd = open(path, flags | O_CLOEXEC, 0600);
    free(path);
    return fd;
}

static void empty(const char *home)
{
    static const char *const names[] = {
        STORED_STDOUT, STORED_STDERR, STORED_STDOUT STORED_DROPPED, STORED_STDERR STORED_DROPPED,
        STORED_STATUS, FILE_NAME};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *path = memory_format("%s/%s", home, names[i]);
        unlink(path);
        free(path);
    }
}

void stored_command_remove(const char *home)
{
    empty(home);
    rmdir(home);
}

static bool sync_folder(const char *home, const char *name)
{
    int fd = stored_command_open(home, name, O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return false;
    bool synced = fsync(fd) == 0;
    close(fd);
    return synced;
}

static void write_fields(FILE *file, const struct stored_command *command)
{
    fprintf(file, "%c%s%c", FIELD_ID, command->id, 0);
    fprintf(file, "%c%s%c", FIELD_FOLDER, command->folder, 0);
    if (command->original)
        fprintf(file, "%c%s%c", FIELD_ORIGINAL, command->original, 0);
    fprintf(file, "%c%d%c", FIELD_SCRIPT, command->is_script, 0);
    fprintf(file, "%c%d%c", FIELD_RETRIES, command->retries, 0);
    fprintf(file, "%c%d%c", FIELD_UMASK, command->umask, 0);
    for (size_t i = 0; i < command->argv.count; i++)
        fprintf(file, "%c%s%c", FIELD_ARGUMENT, command->argv.items[i], 0);
    for (size_t i = 0; i < command->environment.count; i++)
        fprintf(file, "%c%s%c", FIELD_VARIABLE, command->environment.items[i], 0);
    fprintf(file, "%c%c", FIELD_END, 0);
}

bool stored_command_write(const char *home, const struct stored_command *command,
                          struct error *error)
{
    mkdir(home, 0700);
    empty(home);
    int fd = stored_command_open(home, FILE_NAME, O_WRONLY | O_CREAT | O_EXCL);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (file)
        write_fields(file, command);
    bool written = file && fflush(file) == 0 && !ferror(file) && fsync(fd) == 0 &&
                   sync_folder(home, ".") && sync_folder(home, "..");
    if (!written)
        error_set(error, ERROR_UNAVAILABLE, "cannot keep the command in %s: %m", home);
    if (file)
        fclose(file);
    return written;
}

static void take_field(struct stored_command *command, char letter, const char *value)
{
    int number = (int)strtol(value, NULL, 10);
    if (letter == FIELD_ID && !command->id)
        command->id = memory_string(value);
    else if (letter == FIELD_FOLDER && !command->folder)
        command->folder = memory_string(value);
    else if (letter == FIELD_ORIGINAL && !command->original)
        command->original = memory_string(value);
    else if (letter == FIELD_SCRIPT)
        command->is_script = number;
    else if (letter == FIELD_RETRIES)
        command->retries = number;
    else if (letter == FIELD_UMASK)
        command->umask = number;
    else if (letter == FIELD_ARGUMENT)
        words_add(&command->argv, value);
    else if (letter == FIELD_VARIABLE)
        words_add(&command->environment, value);
}

bool stored_command_read(const char *home, struct stored_command *command, struct error *error)
{
    *command = (struct stored_command){0};
    int fd = stored_command_open(home, FILE_NAME, O_RDONLY);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file)
        return error_set(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_UNAVAILABLE,
                         "cannot read the command that `rouse run` keeps in %s: %m", home);
    char *field = NULL;
    size_t capacity = 0;
    bool whole = false;
    while (!whole && getdelim(&field, &capacity, '\0', file) > 1) {
        whole = *field == FIELD_END;
        take_field(command, *field, field + 1);
    }
    free(field);
    fclose(file);
    return (whole && command->id && command->folder && command->argv.count > 0) ||
           error_set(error, ERROR_INVALID, "the command in %s is damaged", home);
}
