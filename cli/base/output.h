/* What the user sees. Data goes to stdout and messages to stderr, and nothing that came from a
 * user or a workflow reaches a terminal as a control sequence. */
#pragma once

#include "common/blob.h"
#include "common/error.h"

#include <jansson.h>

/* One line on stderr, after the program's name. */
void output_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints the message, unless it is an interruption, and returns the exit status that goes with the
 * error. */
int output_failure(const struct error *error);
int output_misuse(const char *message);

/* The exact bytes, unless stdout is a terminal: then escaped, and ended with a newline. */
void output_payload(const struct blob *payload);

/* `text` as one harmless line. */
void output_line(const char *text);

/* The same with its tabs, and without the newline. */
void output_text(const char *text);

/* On one line. */
void output_json(const json_t *value);

/* The string under `key`, or "". */
const char *output_field(const json_t *object, const char *key);

/* New strings. The strings in `array`, with commas between them; the RFC 3339 `time` as "in 3h" or
 * "5m ago"; and the start of the payload that `object` carries under `key`. Each is "" for none. */
char *output_joined(const json_t *array);
char *output_relative(const char *time);
char *output_excerpt(const json_t *object, const char *key, size_t most);

/* A stored address, as a new string. */
char *output_address(const json_t *address);

/* Returns `status`, or a failure if stdout could not be written. */
int output_finish(int status);

/* Flushes stdout. Returns the errno of its first failure, which output_finish() reports, or 0. */
int output_flush(void);

/* Prints the `warning` in a reply's header. False if it has none. */
bool output_warning(const json_t *reply);

/* Prints the `warnings` that came with an instance's outcome. */
void output_instance_warnings(const json_t *outcome);

/* Returns the first `most` names under `key` as a new string, and says how many more there are.
 * The daemon may have left some out itself, so their number is taken from `count_key`. */
char *output_names(const json_t *object, const char *key, const char *count_key, size_t most);
