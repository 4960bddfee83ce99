/* Remembers which plain step a worker's code asked for last time at each point, so that the flow
 * can grant it ahead of the request. It is only a guess: a wrong one costs the round trip that a
 * right one saves. The runs of one worker share a forecast, whose size is fixed. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#define FORECAST_SLOTS 128

/* A step whose request was sound. */
struct forecast_step {
    uint64_t point;  /* stands for where the code was; see grant.c */
    json_t *name;    /* NULL in an empty slot */
    json_t *options; /* the fields of the request that could have been faulty, or NULL if none */
};

/* A zeroed one knows nothing. */
struct forecast {
    struct forecast_step *slots;
};

/* `request` is the header of the sound step that was asked for at `point`, or NULL if something
 * that cannot be granted was. */
void forecast_note(struct forecast *forecast, uint64_t point, const json_t *request);

/* Returns NULL if no step is expected at `point`. */
const struct forecast_step *forecast_find(const struct forecast *forecast, uint64_t point);

void forecast_clear(struct forecast *forecast);
