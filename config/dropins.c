#include "config/dropins.h"

#include "common/memory.h"
#include "config/path.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Backups and dpkg's copies put their suffix after ".conf". Lock and swap files use a prefix. */
static int is_named_conf(const struct dirent *entry)
{
    return fnmatch("[!.#~]*", entry->d_name, 0) == 0 && fnmatch("*.conf", entry->d_name, 0) == 0;
}

static int by_bytes(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* A dangling link is kept, so that reading it is reported. */
static bool is_wanted(const char *path, const struct stat *main_file)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return true;
    return S_ISREG(file.st_mode) &&
           (file.st_dev != main_file->st_dev || file.st_ino != main_file->st_ino);
}

bool dropins_list(const struct config *config, struct config_strings *paths)
{
    struct stat main_file = {0};
    stat(config->path, &main_file);
    struct dirent **entries;
    int count = scandir(config->services_dir, &entries, is_named_conf, by_bytes);
    if (count < 0)
        return false;
    for (int i = 0; i < count; i++) {
        char *path = path_from(config->services_dir, entries[i]->d_name);
        if (is_wanted(path, &main_file))
            *APPEND(paths->items, paths->count) = path;
        else
            free(path);
        free(entries[i]);
    }
    free(entries);
    return true;
}

void dropins_check_keys(const config_setting_t *root, struct mistakes *mistakes)
{
    for (int i = 0; i < config_setting_length(root); i++) {
        const config_setting_t *value = config_setting_get_elem(root, i);
        const char *key = config_setting_name(value);
        unsigned line = config_setting_source_line(value);
        if (strcmp(key, "services") == 0 || strcmp(key, "sites") == 0)
            continue;
        if (settings_find(&settings_service, key))
            mistakes_add(mistakes, line,
                         "\"%s\" belongs in a service: services = ( { %s = ...; } );", key, key);
        else if (settings_find(&settings_daemon, key))
            mistakes_add(mistakes, line, "\"%s\" belongs in the main config", key);
        else
            mistakes_add(
                mistakes, line,
                "unknown key \"%s\"; a file of services_dir holds \"services\" and \"sites\"", key);
    }
}
