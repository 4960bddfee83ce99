/* Reads one line of a crontab as Debian's cron does. */
#pragma once

#include "common/error.h"

#include <stdbool.h>
#include <stddef.h>

#define CRONTAB_BLANKS " \t"

enum crontab_kind {
    CRONTAB_BLANK,
    CRONTAB_COMMENT,
    CRONTAB_VARIABLE,
    CRONTAB_JOB,
};

struct crontab_line {
    enum crontab_kind kind;
    char *name, *value; /* of a variable */
    char *rule;         /* of a job, as a schedule's `cron` */
    char *user;         /* NULL unless the crontab has that column */
    char *command;
    char *input; /* what follows the first %; NULL if there is no % */
};

/* `text` has no line end. Clear `line` whether or not this succeeds. */
bool crontab_line_read(const char *text, bool has_user, struct crontab_line *line,
                       struct error *error);
void crontab_line_clear(struct crontab_line *line);

/* The length of the name that `text` begins with, if a shell would take it for a variable's. */
size_t crontab_name_length(const char *text);
