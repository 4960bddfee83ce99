#include "common/script_copy.h"

#include "common/memory.h"
#include "common/words.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_BYTES ((off_t)1 << 20)
#define LINE_BYTES 256 /* as much of a #! line as the kernel reads */

static bool is_shell(const char *path)
{
    static const char *const shells[] = {"sh", "dash", "ash", "bash"};
    for (size_t i = 0; i < COUNT_OF(shells); i++)
        if (strcmp(basename(path), shells[i]) == 0)
            return true;
    return false;
}

/* Options such as -eu, which mean the same before -c. */
static bool is_plain_option(const char *word)
{
    return word[0] == '-' && word[1] && !word[1 + strspn(word + 1, "aefhlpuvxBCEPT")];
}

/* Puts the words of the #! line in `words`, and returns whether they start a shell that can be
 * given -c. */
static bool read_shell(const char *text, struct words *words)
{
    size_t length = strcspn(text, "\n");
    if (strncmp(text, "#!", 2) != 0 || length >= LINE_BYTES)
        return false;
    char *line = memory_format("%.*s", (int)length - 2, text + 2);
    words_split(words, line);
    free(line);
    char **word = words->items;
    if (words->count == 0 || words->count > 2 || word[0][0] != '/' || access(word[0], X_OK) != 0)
        return false;
    if (strcmp(basename(word[0]), "env") == 0)
        return word[1] && is_shell(word[1]);
    if (word[1] && strcmp(word[1], "-") == 0) {
        free(word[1]);
        word[--words->count] = NULL;
    }
    return is_shell(word[0]) && (!word[1] || is_plain_option(word[1]));
}

char *script_copy_read(int fd)
{
    struct stat file;
    char mark[2];
    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size > MOST_BYTES ||
        pread(fd, mark, sizeof(mark), 0) != sizeof(mark) || memcmp(mark, "#!", 2) != 0)
        return NULL;
    char *text = memory_zeroed((size_t)file.st_size + 1);
    struct words shell = {0};
    bool fits = pread(fd, text, (size_t)file.st_size, 0) == file.st_size &&
                strlen(text) == (size_t)file.st_size && read_shell(text, &shell);
    words_free(shell.items);
    if (fits)
        return text;
    free(text);
    return NULL;
}

bool script_copy_needs_file(const char *text)
{
    return strstr(text, "BASH_SOURCE") != NULL;
}

/* The text is evaluated, and not sourced, because a script can tell that it is sourced, and many
 * then do nothing. It is never an argument, because every user can read those. */
static char *loader(const char *text, const char *copy)
{
    if (!copy)
        return memory_string("eval \"unset " SCRIPT_COPY_TEXT "; $" SCRIPT_COPY_TEXT "\"; exit");
    if (!script_copy_needs_file(text))
        return memory_format("eval \"$(command -p cat %s || echo exit 126)\"; exit", copy);
    return memory_format("command -p cmp -s %s \"$0\" && exec \"$0\" \"$@\"; rouse_source=$0; eval "
                         "\"$(command -p sed s/BASH_SOURCE/rouse_source/g %s || echo exit 126)\"; "
                         "exit",
                         copy, copy);
}

char **script_copy_command(const char *text, const char *copy, char *const *argv)
{
    struct words words = {0};
    read_shell(text, &words);
    char *code = loader(text, copy);
    words_add(&words, "-c");
    words_add(&words, code);
    words_add_all(&words, argv);
    free(code);
    return words.items;
}
