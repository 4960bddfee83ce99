/* A release is the folder that an application's links lead to at one moment. A load of a script
 * stays in the one that it began in, wherever a `current` link points later. */
#pragma once

/* The application's folder as its address names it, and the release of this load. */
#define RELEASE_NAMED_VARIABLE "ROUSE_APPLICATION"
#define RELEASE_VARIABLE "ROUSE_APPLICATION_RELEASE"

/* `path` as a new string, with the folder `named` at its start replaced by `release`. */
char *release_path(const char *path, const char *named, const char *release);
