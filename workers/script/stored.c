#include "workers/script/stored.h"

#include "common/command.h"
#include "common/executable.h"
#include "common/job.h"
#include "common/memory.h"
#include "common/unix_socket.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The id of the instance that this one is a rerun of, as a new string, or NULL. */
static char *find_original(const struct run *run)
{
    int fd = unix_socket_connect(run->session->options->socket);
    if (fd < 0)
        return NULL;
    json_t *request = json_pack("{si si ss ss}", "protocol", PROTOCOL_VERSION, "id", 1, "op",
                                "show", "instance", run->instance);
    struct frame_reader reader = {0};
    struct frame reply = {0};
    struct error error;
    json_t *shown = NULL;
    if (frame_write(fd, request, NULL, 0, &error) && frame_read(fd, &reader, &reply, &error))
        shown = json_loadb(blob_data(reply.payload), blob_size(reply.payload), 0, NULL);
    char *id = memory_string(json_string_value(json_object_get(shown, "rerun_of")));
    json_decref(shown);
    frame_clear(&reply);
    frame_reader_clear(&reader);
    json_decref(request);
    close(fd);
    return id;
}

/* A rerun gets its own copy of the command, so that it outlives its original. That replaces what a
 * deleted instance of the same id may have left. */
static bool find_command(struct stored *stored, const char *root, struct error *error)
{
    struct stored_command *command = &stored->command;
    const char *id = stored->run->instance;
    bool found =
        stored_command_read(stored->home, command, error) &&
        (strcmp(command->id, id) == 0 ||
         error_set(error, ERROR_CONFLICT, "%s holds another instance's command", stored->home));
    char *original = find_original(stored->run);
    if (!original || (found && strcmp(command->original ?: "", original) == 0)) {
        free(original);
        return found;
    }
    stored_command_clear(command);
    char *home = stored_command_home(root, original);
    found = stored_command_read(home, command, error);
    free(home);
    free(command->id);
    free(command->original);
    command->id = memory_string(id);
    command->original = original;
    return found && stored_command_write(stored->home, command, error);
}

/* Takes `entry`. */
static void add(struct words *words, char *entry)
{
    words_add(words, entry);
    free(entry);
}

/* A script must find `rouse`. Its folder comes last, so that it hides none of the caller's. */
static void plan_script(struct stored *stored, const char *rouse)
{
    const char *path = "/usr/local/bin:/usr/bin:/bin";
    for (size_t i = 0; i < stored->command.environment.count; i++) {
        const char *entry = stored->command.environment.items[i];
        if (strncmp(entry, "PATH=", strlen("PATH=")) == 0)
            path = entry + strlen("PATH=");
        else
            words_add(&stored->environment, entry);
    }
    char *found = executable_find("rouse", path, stored->command.folder);
    int folder = found ? 0 : (int)(strrchr(rouse, '/') - rouse);
    add(&stored->environment,
        memory_format("PATH=%s%s%.*s", path, found ? "" : ":", folder, rouse));
    free(found);
    words_add_all(&stored->argv, stored->command.argv.items);
}

static void plan_command(struct stored *stored, const char *rouse)
{
    const struct stored_command *command = &stored->command;
    words_add_all(&stored->environment, command->environment.items);
    words_add(&stored->environment, JOB_APART_VARIABLE "=1");
    job_add_words(
        &stored->argv,
        &(struct job){.rouse = rouse, .argv = command->argv.items, .retries = command->retries});
}

bool stored_open(struct stored *stored, const char *root, struct run *run, struct error *error)
{
    *stored = (struct stored){
        .run = run, .home = stored_command_home(root, run->instance), .out.fd = -1, .err.fd = -1};
    umask(077);
    if (!find_command(stored, root, error))
        return false;
    stored_output_open(&stored->out, stored->home, STORED_STDOUT);
    stored_output_open(&stored->err, stored->home, STORED_STDERR);
    char *rouse = executable_find("rouse", getenv("PATH"), NULL);
    if (!rouse)
        return error_set(error, ERROR_NOT_FOUND, "rouse is no longer beside roused");
    (stored->command.is_script ? plan_script : plan_command)(stored, rouse);
    free(rouse);
    add(&stored->environment, memory_format("ROUSE_FOLDERS=%s", getenv("ROUSE_FOLDERS") ?: ""));
    umask((mode_t)stored->command.umask);
    return true;
}

void stored_close(struct stored *stored)
{
    stored_output_close(&stored->out);
    stored_output_close(&stored->err);
    words_free(stored->argv.items);
    words_free(stored->environment.items);
    stored_command_clear(&stored->command);
    free(stored->home);
}

static void append(struct stored *stored, struct stored_output *output, const char *bytes,
                   size_t size)
{
    if (stored_output_append(output, bytes, size) || stored->warned)
        return;
    stored->warned = true;
    run_warn(stored->run, "output_lost",
             "some of its output could not be kept for `rouse run`; is the disk full, or without "
             "sparse files?");
}

void stored_hear(struct stored *stored, const struct command_piece *piece)
{
    bool is_stdout = !stored->command.is_script &&
                     strcmp(piece->source, JOB_STEP "/" COMMAND_SOURCE_STDOUT) == 0;
    append(stored, is_stdout ? &stored->out : &stored->err, piece->bytes, piece->size);
}

void stored_print(struct stored *stored, const char *output, size_t size)
{
    while (!stored->differs && stored->printed < size) {
        char known[BUFSIZ];
        size_t left = size - stored->printed;
        ssize_t count = pread(stored->out.fd, known, left < sizeof(known) ? left : sizeof(known),
                              (off_t)stored->printed);
        if (count <= 0)
            break;
        stored->differs = memcmp(known, output + stored->printed, (size_t)count) != 0;
        stored->printed = stored->differs ? 0 : stored->printed + (size_t)count;
    }
    if (stored->printed >= size)
        return;
    append(stored, &stored->out, output + stored->printed, size - stored->printed);
    stored->printed = size;
}

void stored_note_status(const struct stored *stored, int status)
{
    int fd = stored_command_open(stored->home, STORED_STATUS, O_WRONLY | O_CREAT | O_TRUNC);
    if (fd < 0)
        return;
    dprintf(fd, "%d\n", status);
    if (status != 0)
        fsync(fd);
    close(fd);
}
