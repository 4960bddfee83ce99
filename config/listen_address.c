#include "config/listen_address.h"

#include "common/memory.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static bool parse_host(char *host, in_port_t port, struct sockaddr_storage *address)
{
    struct sockaddr_in *four = (struct sockaddr_in *)address;
    struct sockaddr_in6 *six = (struct sockaddr_in6 *)address;
    size_t length = strlen(host);
    if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
        host[length - 1] = '\0';
        *six = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = port};
        return inet_pton(AF_INET6, host + 1, &six->sin6_addr) == 1;
    }
    *four = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
    return inet_pton(AF_INET, strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host,
                     &four->sin_addr) == 1;
}

bool listen_address_parse(const char *listen, struct sockaddr_storage *address)
{
    const char *colon = strrchr(listen, ':'), *digits = colon ? colon + 1 : listen;
    char *end;
    long port = strtol(digits, &end, 10);
    char *host =
        colon ? memory_format("%.*s", (int)(colon - listen), listen) : memory_string("localhost");
    bool good = isdigit((unsigned char)*digits) && !*end && port > 0 && port <= UINT16_MAX &&
                parse_host(host, htons((uint16_t)port), address);
    free(host);
    return good;
}
