#include "activator/config_reader.h"

#include "activator/audit.h"

#include <stdlib.h>
#include <string.h>

/* An answer is either the mistakes, or this mark and config_to_json(). Mistakes are printable, so
 * they never begin with it. */
#define GOOD '\1'

static void write_config(const struct config *config, FILE *answer)
{
    json_t *json = config_to_json(config);
    (void)fputc(GOOD, answer);
    json_dumpf(json, answer, JSON_COMPACT);
    json_decref(json);
}

static void read_first(const void *path, FILE *answer)
{
    struct config *config = config_load(path, answer);
    if (config)
        write_config(config, answer);
    config_free(config);
}

void config_reader_again(const void *context, FILE *answer)
{
    const struct config *old = context;
    struct config *new = config_load(old->path, answer);
    struct error error;
    if (new &&config_reloadable(old, new, &error)) {
        audit_warn(new);
        write_config(new, answer);
    } else if (new) {
        audit_say(answer, old, error.message);
    }
    config_free(new);
}

struct config *config_reader_understand(const char *answer, FILE *mistakes)
{
    if (*answer != GOOD) {
        (void)fputs(answer, mistakes);
        return NULL;
    }
    struct error error;
    struct config *config = config_from_text(answer + 1, strlen(answer + 1), &error);
    if (!config)
        (void)fprintf(mistakes, "%s\n", error.message);
    return config;
}

struct config *config_reader_first(const char *path, FILE *mistakes)
{
    struct error error;
    char *answer = errand_run(read_first, path, &error);
    if (!answer) {
        (void)fprintf(mistakes, "roused: cannot read the config: %s\n", error.message);
        return NULL;
    }
    struct config *config = config_reader_understand(answer, mistakes);
    free(answer);
    return config;
}
