/* Gathers what is wrong with a config file, so that all of it is told at once, in line order. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Ready when zeroed. */
struct mistakes {
    struct mistake *items;
    size_t count;
};

/* `line` is 0 for the file as a whole. Always returns false. */
bool mistakes_add(struct mistakes *mistakes, unsigned line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Prints each as FILE:LINE: what is wrong, and forgets them. */
void mistakes_flush(struct mistakes *mistakes, const char *file, FILE *out);
