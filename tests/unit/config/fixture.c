#include "tests/unit/config/fixture.h"

#include <ftw.h>
#include <unistd.h>

struct config *config;
char *printed;
char *folder;

void fixture_open(void)
{
    char name[] = "/tmp/rouse-config-XXXXXX";
    cr_assert(mkdtemp(name) && chdir(name) == 0);
    folder = getcwd(NULL, 0);
    setenv("HOME", "/home/someone", 1);
    setenv("XDG_RUNTIME_DIR", "/run/someone", 1);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void fixture_close(void)
{
    cr_expect_eq(seteuid(getuid()), 0);
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(folder);
    free(printed);
    config_free(config);
}

void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

bool load_file(const char *path)
{
    config_free(config);
    free(printed);
    size_t size;
    FILE *mistakes = open_memstream(&printed, &size);
    config = config_load(path, mistakes);
    fclose(mistakes);
    return config != NULL;
}

bool load_bytes(const char *bytes, size_t size)
{
    FILE *file = fopen("t.conf", "w");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return load_file("t.conf");
}

void expect_loaded(const char *text)
{
    bool loaded = load_bytes(text, strlen(text));
    cr_assert(loaded, "%s", printed);
    cr_assert_str_empty(printed);
}

void expect_mistake(const char *text, const char *expected)
{
    cr_assert_not(load_bytes(text, strlen(text)), "accepted: %s", text);
    cr_expect(strstr(printed, expected), "wanted %s, got %s", expected, printed);
    cr_expect_str_eq(strchr(printed, '\n'), "\n", "more than one: %s", printed);
}
