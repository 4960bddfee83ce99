/* Makes a request safe to send again when it is not known whether it took effect. */
#pragma once

#include <jansson.h>

/* Gives a `start` an id and a `send` a dedupe key, unless it has one. Any other request is left as
 * it is. */
void repeatable_make(json_t *request);
