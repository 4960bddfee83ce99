/* Where Rouse's other programs are. They are found from the running executable, so that an install
 * works under any prefix. */
#pragma once

#include "common/error.h"

struct installation {
    char *bin_folder;
    char *script_worker;
};

bool installation_find(struct installation *installation, struct error *error);
void installation_clear(struct installation *installation);
