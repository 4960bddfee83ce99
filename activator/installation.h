/* Where Rouse's other programs are. They are found from the running executable, so that an install
 * works under any prefix. */
#pragma once

#include "common/error.h"

struct installation {
    /* The path by which roused was started, with its links kept, so that a restart follows a link
     * that has been turned to another release. */
    char *program;
    char *bin_folder;
    char *script_worker;
};

bool installation_find(struct installation *installation, struct error *error);
void installation_clear(struct installation *installation);
