/* A config either loads in silence with services that resolve, or is refused with a message. */
#include "config/config.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("config", 0);
    assert(write(file, data, size) == (ssize_t)size);
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", file);

    char *printed;
    size_t length;
    FILE *mistakes = open_memstream(&printed, &length);
    struct config *config = config_load(path, mistakes);
    fclose(mistakes);
    assert((config == NULL) == (length > 0) && fuzz_is_utf8(printed, length));
    for (size_t i = 0; config && i < config->service_count; i++) {
        struct error error;
        const struct config_service *service = &config->services[i];
        assert(config_resolve(config, &service->address, &error) == service);
    }
    config_free(config);
    free(printed);
    close(file);
    return 0;
}
