/* Reads what the user hands over: payloads, and the lists that --each takes. A path of "-" is
 * stdin. Nothing past LIMIT_PAYLOAD_BYTES is read. */
#pragma once

#include "cli/base/invocation.h"
#include "common/blob.h"

bool payload_read(const char *path, struct blob **bytes, struct error *error);

/* The text of one option or the file of the other; NULL if neither was given. */
bool payload_from_options(const struct invocation *invocation, enum option_id text,
                          enum option_id file, struct blob **payload, struct error *error);

/* The items of a list, each ended by a newline. The file may have any line ending or none at its
 * end, a byte-order mark, blank lines, and spaces at the ends of lines. */
bool payload_read_list(const char *path, struct blob **items, size_t *count, struct error *error);
