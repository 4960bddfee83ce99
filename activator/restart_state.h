/* How far a restart has come. restart.h moves it on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* A zeroed struct means that no restart is under way. */
struct restart {
    pid_t checker; /* 0 unless the check is running */
    int64_t due;   /* the checker is killed at this time */
    bool timed_out;
    bool open;           /* `verdict` and `mistakes` are */
    int verdict;         /* the checker's stdout */
    int mistakes;        /* and its stderr */
    bool approved;       /* the check has passed */
    bool reloaded;       /* the config has been read again since the check began */
    struct stat program; /* as it was checked */
};
