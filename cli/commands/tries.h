/* Puts a try that is under way into words, the same in every command. Each returns a new string. */
#pragma once

#include <jansson.h>

/* Its step's name after those of the scopes around it, as "each/3/upload". */
char *tries_name(const json_t *try);

/* The time since the RFC 3339 time `began`, in whole seconds. */
char *tries_age(const char *began);

/* All of it on one line, as "each/3/upload, try 2, for 5m: 40 of 90 files". */
char *tries_describe(const json_t *try);
