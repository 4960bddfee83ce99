/* The first try of a step, which the daemon has sent ahead of the request for it. */
#pragma once

#include <jansson.h>

/* If `grant` is for this request and has not lapsed, it marks the request as granted and returns
 * the try's directive. Otherwise it returns NULL. `grant` may be NULL. */
json_t *grant_take(const json_t *grant, json_t *request);
