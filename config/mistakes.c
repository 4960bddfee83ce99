#include "config/mistakes.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

struct mistake {
    size_t file;
    unsigned line;
    size_t order;
    char *message;
};

const char *mistakes_enter(struct mistakes *mistakes, const char *file)
{
    char *copy = memory_string(file);
    *APPEND(mistakes->files, mistakes->file_count) = copy;
    return copy;
}

bool mistakes_add(struct mistakes *mistakes, unsigned line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct mistake mistake = {mistakes->file_count - 1, line, mistakes->count,
                              memory_vformat(format, arguments)};
    va_end(arguments);
    *APPEND(mistakes->items, mistakes->count) = mistake;
    return false;
}

static int by_place(const void *left, const void *right)
{
    const struct mistake *a = left, *b = right;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

static void print(const struct mistake *mistake, const char *file, FILE *out)
{
    char *text = mistake->line ? memory_format("%s:%u: %s", file, mistake->line, mistake->message)
                               : memory_format("%s: %s", file, mistake->message);
    char *printable = text_printable(text, strlen(text));
    fprintf(out, "%s\n", printable);
    free(printable);
    free(text);
}

void mistakes_flush(struct mistakes *mistakes, FILE *out)
{
    if (mistakes->count > 0)
        qsort(mistakes->items, mistakes->count, sizeof(*mistakes->items), by_place);
    for (size_t i = 0; i < mistakes->count; i++) {
        print(&mistakes->items[i], mistakes->files[mistakes->items[i].file], out);
        free(mistakes->items[i].message);
    }
    free(mistakes->items);
    for (size_t i = 0; i < mistakes->file_count; i++)
        free(mistakes->files[i]);
    free(mistakes->files);
    *mistakes = (struct mistakes){0};
}
