#include "common/words.h"

#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

static void take(struct words *words, char *word)
{
    words->items = memory_resize(words->items, (words->count + 2) * sizeof(*words->items));
    words->items[words->count++] = word;
    words->items[words->count] = NULL;
}

void words_add(struct words *words, const char *word)
{
    take(words, memory_string(word));
}

void words_add_all(struct words *words, char *const *more)
{
    for (; more && *more; more++)
        words_add(words, *more);
}

void words_split(struct words *words, const char *line)
{
    while (*(line += strspn(line, " \t"))) {
        int length = (int)strcspn(line, " \t");
        take(words, memory_format("%.*s", length, line));
        line += length;
    }
}

void words_free(char **items)
{
    for (char **item = items; item && *item; item++)
        free(*item);
    free(items);
}
