/* Gathers what is wrong with a config's files, so that all of it is told at once, in order. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Ready when zeroed. */
struct mistakes {
    struct mistake *items;
    size_t count;
    char **files;
    size_t file_count;
};

/* What is added from now on is about `file`. Returns a copy that lasts until the flush. */
const char *mistakes_enter(struct mistakes *mistakes, const char *file);

/* `line` is 0 for the file as a whole. Always returns false. */
bool mistakes_add(struct mistakes *mistakes, unsigned line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Prints each as FILE:LINE: what is wrong, and forgets them. */
void mistakes_flush(struct mistakes *mistakes, FILE *out);
