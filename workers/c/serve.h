/* What the fixture needs of serve.c beyond rouse.h. */
#pragma once

#include "workers/c/rouse.h"

/* As rouse_worker_start(), with where rouse_dir() makes its folders. Copies what it is given. */
int serve_within(const struct rouse_workflow *workflows, size_t count, struct rouse_worker **worker,
                 const struct rouse_serve_options *options, const char *folders);
