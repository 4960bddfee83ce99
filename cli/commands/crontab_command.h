/* What can be told about a job from the shell text of its command, without running it. */
#pragma once

#include <stdbool.h>

/* A new word of letters, digits, _ and - to know the job by: "backup" for
 * `cd /srv && nice ./backup.sh`. */
char *crontab_command_name(const char *command);

enum crontab_background {
    CRONTAB_FOREGROUND,
    CRONTAB_CHILD,    /* it starts a process with &, which the shell could wait for */
    CRONTAB_DETACHED, /* it starts one that the shell cannot wait for */
};

/* `shell` is the path of the shell that runs it. */
enum crontab_background crontab_command_background(const char *command, const char *shell);

/* Whether it ends where a format of `date` begins, as it does when a % has cut it short. */
bool crontab_command_lacks_format(const char *command);
