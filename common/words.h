/* A command line that is being put together: new strings, always ended by NULL. */
#pragma once

#include <stddef.h>

struct words {
    char **items;
    size_t count;
};

/* These copy what they are given. `more` ends with NULL, or is NULL. */
void words_add(struct words *words, const char *word);
void words_add_all(struct words *words, char *const *more);

/* Adds each part of `line` that blanks separate. */
void words_split(struct words *words, const char *line);

void words_free(char **items);
