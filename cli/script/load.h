/* Keeps the commands that a script names to the text and the release that its load began with. */
#pragma once

#include <stdbool.h>

/* What to execute in place of `argv`, to be freed with words_free(). The script itself is run from
 * the load's copy. A program that is named through a link that has since been switched is taken
 * from the load's release.
 *
 * `records` says that the command may make operations. The script then keeps its $0, which may be
 * part of their recorded arguments. */
char **load_command(char *const *argv, bool records);
