/* The start of a payload, which `show` and `history` give in place of the whole. */
#pragma once

#include "common/blob.h"

#include <jansson.h>
#include <stdint.h>

/* A preview gives 64 KiB. One more byte is read, to tell whether the cut is inside a character. */
#define PREVIEW_READ_BYTES 65537

struct preview {
    struct blob *head; /* at most PREVIEW_READ_BYTES */
    int64_t size;      /* of the whole payload */
};

/* Puts the preview under `key` as text_set_bytes() does, and its size under `key` + "_size". */
void preview_set(json_t *object, const char *key, struct preview preview);

void preview_clear(struct preview *preview);
