#include "activator/host_link.h"

#include "common/memory.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define PONG "{\"op\":\"pong\"}\n"

static struct event_base *base;
static struct host_link own_end;
static int hosts_end, heard;

static void say_pong(void)
{
    cr_assert_eq(write(hosts_end, PONG, strlen(PONG)), (ssize_t)strlen(PONG));
}

/* Plays a host that always has another message ready. */
static void on_message(void *context, const json_t *message)
{
    (void)context, (void)message;
    if (++heard < 1000)
        say_pong();
}

static void open_link(void)
{
    int ends[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    base = event_base_new();
    hosts_end = ends[1];
    own_end.on_message = on_message;
    host_link_open(&own_end, base, ends[0]);
}

static void close_link(void)
{
    host_link_close(&own_end);
    close(hosts_end);
    event_base_free(base);
}

TestSuite(host_link, .init = open_link, .fini = close_link);

Test(host_link, a_host_that_never_stops_writing_does_not_hold_the_loop)
{
    say_pong();
    host_link_receive(&own_end);
    cr_assert(heard >= 1 && heard <= 2);
    cr_assert_not(own_end.broken);
}

Test(host_link, a_host_that_never_reads_is_given_up)
{
    const size_t size = (size_t)1 << 20;
    char *text = memset(memory_zeroed(size + 1), 'x', size);
    int sent = 0;
    for (; sent < 100 && !own_end.broken; sent++)
        host_link_send(&own_end, "note", json_pack("{s:s}", "text", text));
    free(text);
    cr_assert_eq(sent, 65);
}
