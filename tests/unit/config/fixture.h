/* Loads a config from text, as ./t.conf in a folder of the test's own. */
#pragma once

#include "config/config.h"

#include <criterion/criterion.h>

extern struct config *config; /* from the last load, or NULL */
extern char *printed;         /* its mistakes */
extern char *folder;

void fixture_open(void);
void fixture_close(void);

/* A config with one service that has these keys too. */
#define SERVICE(keys) "services = ( { type = \"t\"; service = \"s\"; " keys " } );"

void write_file(const char *path, const char *text);
bool load_file(const char *path);
bool load_bytes(const char *bytes, size_t size);
void expect_loaded(const char *text);

/* The text is refused with a single mistake, which contains `expected`. */
void expect_mistake(const char *text, const char *expected);
