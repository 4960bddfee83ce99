/* Rewrites a config's text so that libconfig 1.5 reads what its author meant. That version refuses
 * a trailing comma, wraps large numbers to 32 bits, joins list items that lack a comma, and drops
 * whatever follows an unclosed comment or string. Every line keeps its number. */
#pragma once

#include "config/mistakes.h"

/* A new string. What cannot be put right is added to `mistakes`. `text` ends with a newline. */
char *prepare_text(const char *text, struct mistakes *mistakes);
