#include "config/mistakes.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

struct mistake {
    unsigned line;
    size_t order;
    char *message;
};

bool mistakes_add(struct mistakes *mistakes, unsigned line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct mistake mistake = {line, mistakes->count, memory_vformat(format, arguments)};
    va_end(arguments);
    *APPEND(mistakes->items, mistakes->count) = mistake;
    return false;
}

static int by_line(const void *left, const void *right)
{
    const struct mistake *a = left, *b = right;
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

void mistakes_flush(struct mistakes *mistakes, const char *file, FILE *out)
{
    if (mistakes->count == 0)
        return;
    qsort(mistakes->items, mistakes->count, sizeof(*mistakes->items), by_line);
    for (size_t i = 0; i < mistakes->count; i++) {
        print(&mistakes->items[i], file, out);
        free(mistakes->items[i].message);
    }
    free(mistakes->items);
    *mistakes = (struct mistakes){0};
}
