/* An instance's stored activation parameters. They are only names: config_resolve() decides what,
 * if anything, they mean on this machine. */
#pragma once

#include "common/error.h"

#include <jansson.h>

struct address {
    char *type;
    char *activation; /* "spawn" or "fork" */
    char *site;
    char *application;
    char *service;
    char *kind; /* "script" or "worker" */
};

struct address address_copy(const struct address *address);
void address_clear(struct address *address);
bool address_equal(const struct address *a, const struct address *b);

/* A new string that is the same for equal addresses and only for them. */
char *address_key(const struct address *address);

/* A new object with all six fields, and back. */
json_t *address_json(const struct address *address);
bool address_from_json(const json_t *object, struct address *address, struct error *error);
