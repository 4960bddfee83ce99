/* The commands, each declared once. Parsing and --help both come from these declarations. */
#pragma once

#include "cli/option.h"

#include <stddef.h>

#define CATALOG_MOST_OPTIONS 16

struct invocation;

enum catalog_place {
    PLACE_OUTSIDE = 1,
    PLACE_SCRIPT = 2,
    PLACE_BOTH = PLACE_OUTSIDE | PLACE_SCRIPT,
};

/* What the words of a command line that are not options may be. */
enum catalog_words {
    WORDS_NAMES,    /* names, ids or keys */
    WORDS_VALUE,    /* a name, then any text, even one that looks like an option */
    WORDS_TEXT,     /* whatever the command makes of them */
    WORDS_COMMAND,  /* a name, and after `--` a command */
    WORDS_BRANCHES, /* a name, then shell commands, or after `--` one command */
};

struct catalog_option {
    enum option_id id;
    const char *help;
    enum option_id excludes[2];
    enum option_id needs[2]; /* one of them */
};

struct catalog_command {
    const char *name;
    enum catalog_place place;
    const char *forms; /* what follows the name, one form on each line */
    const char *summary;
    const char *details;
    const char *examples;
    enum catalog_words words;
    int least, most;                                 /* operands */
    int (*run)(const struct invocation *invocation); /* gives the exit status */
    struct catalog_option options[CATALOG_MOST_OPTIONS];
};

/* Both arrays end with a zeroed item, as a command's `options` does. */
const struct catalog_command *catalog_commands(void);
const struct catalog_option *catalog_common_options(void);

/* NULL if there is none, with the nearest name in the error. */
const struct catalog_command *catalog_find(const char *name, struct error *error);
