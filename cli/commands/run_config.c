#include "cli/commands/run_config.h"

#include "common/memory.h"
#include "common/stored_command.h"

#include <stdio.h>
#include <stdlib.h>

static void write_path(FILE *file, const char *before, const char *path, const char *after)
{
    fprintf(file, "%s\"", before);
    for (const unsigned char *byte = (const unsigned char *)path; *byte; byte++)
        fprintf(file, *byte < ' ' || *byte == '"' || *byte == '\\' ? "\\x%02x" : "%c", *byte);
    fprintf(file, "\"%s\n", after);
}

bool run_config_write(const char *path, const struct local *local, const char *bin,
                      struct error *error)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return error_set(error, ERROR_UNAVAILABLE, "cannot write %s: %m", path);
    char *workers = memory_format("%s/../libexec/rouse", bin);
    /* The machine's name is fixed, so that pinned instances outlive a change of the host name. */
    fputs("# `rouse run` writes this file each time that it starts the daemon.\n"
          "store = \"rouse.db\";\n"
          "machine = \"local\";\n"
          "sole_machine = true;\n",
          file);
    write_path(file, "run_dir = ", local->run_dir, ";");
    write_path(file, "sites = { default = ", workers, "; };");
    fputs("services = ( {\n"
          "    type = \"" STORED_TYPE "\"; kind = \"worker\"; service = \"rouse-script-worker\";\n"
          "    concurrency = 1; max_workers = 256; idle_timeout = \"2s\"; stop_timeout = \"1s\";\n"
          "    retention = \"30 days\"; log_rate = \"100/min\";\n",
          file);
    write_path(file, "    args = [ \"" STORED_OPTION "\", ", local->commands, " ];\n} );");
    free(workers);
    return fclose(file) == 0 || error_set(error, ERROR_UNAVAILABLE, "cannot write %s: %m", path);
}
