#include "common/frame.h"
#include "common/limits.h"
#include "common/memory.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

static struct frame_reader reader;
static struct frame frame;
static struct error error;

static void release(void)
{
    frame_clear(&frame);
    frame_reader_clear(&reader);
}

TestSuite(frame, .fini = release);

static enum frame_progress feed(const char *text)
{
    frame_reader_feed(&reader, text, strlen(text));
    return frame_reader_next(&reader, &frame, &error);
}

static json_int_t frame_id(void)
{
    return json_integer_value(json_object_get(frame.header, "id"));
}

Test(frame, a_stream_gives_the_same_frames_however_it_is_cut)
{
    static const char stream[] =
        "{\"id\":1,\"size\":4}\n\0\n\xff}{\"id\":2}\r\n{\"id\":3,\"size\":1}\nx";
    const size_t total = sizeof(stream) - 1;
    const char *payloads[] = {"\0\n\xff}", "", "x"};
    const size_t sizes[] = {4, 0, 1};
    for (size_t piece = 1; piece <= total; piece++) {
        int seen = 0;
        for (size_t at = 0; at < total; at += piece) {
            frame_reader_feed(&reader, stream + at, total - at < piece ? total - at : piece);
            for (; frame_reader_next(&reader, &frame, &error) == FRAME_READY; seen++) {
                cr_assert_eq(frame_id(), seen + 1);
                cr_assert_eq(blob_size(frame.payload), sizes[seen]);
                cr_assert_arr_eq(blob_data(frame.payload), payloads[seen], sizes[seen]);
                frame_clear(&frame);
            }
        }
        cr_assert_eq(seen, 3);
        cr_assert_not(frame_reader_midway(&reader));
    }
}

Test(frame, a_reader_is_midway_inside_a_header_and_before_its_payload)
{
    cr_assert_eq(feed(""), FRAME_INCOMPLETE);
    cr_assert_not(frame_reader_midway(&reader));
    cr_assert_eq(feed("{\"size\":"), FRAME_INCOMPLETE);
    cr_assert(frame_reader_midway(&reader));
    cr_assert_eq(feed("1}\n"), FRAME_INCOMPLETE);
    cr_assert(frame_reader_midway(&reader));
}

Test(frame, a_malformed_header_breaks_the_stream)
{
    const char *lines[] = {"\n",
                           "GET / HTTP/1.1\n",
                           "[1]\n",
                           "{} {}\n",
                           "{\"size\":-1}\n",
                           "{\"size\":1.5}\n",
                           "{\"size\":\"1\"}\n",
                           "{\"size\":1,\"size\":2}\n",
                           "{\"a\":\"\xff\"}\n",
                           "{\"a\":\"\\u0000\"}\n"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        cr_assert_eq(feed(lines[i]), FRAME_BROKEN, "%s", lines[i]);
        cr_assert_eq(error.code, ERROR_PROTOCOL);
        frame_reader_clear(&reader);
    }
}

Test(frame, a_payload_past_the_limit_is_refused_before_it_arrives)
{
    cr_assert_eq(feed("{\"size\":16777217}\n"), FRAME_BROKEN);
    cr_assert_eq(error.code, ERROR_LIMIT);
    cr_assert(strstr(error.message, "16 MiB"));
}

Test(frame, a_header_past_the_limit_is_refused_without_its_newline)
{
    char *spaces = memory_format("%*s", (int)LIMIT_HEADER_BYTES, "");
    cr_assert_eq(feed(spaces), FRAME_INCOMPLETE);
    cr_assert_eq(feed(" "), FRAME_BROKEN);
    cr_assert_eq(error.code, ERROR_LIMIT);
    free(spaces);
}

Test(frame, an_announced_payload_takes_no_memory_until_it_comes)
{
    cr_assert_eq(feed("{\"size\":16777216}\nabc"), FRAME_INCOMPLETE);
    cr_assert_leq(reader.capacity, 65536);
}

Test(frame, a_stream_that_never_drains_keeps_a_small_buffer)
{
    feed("{\"id\"");
    for (int i = 0; i < 50000; i++) {
        if (feed(":7}\n{\"id\"") != FRAME_READY || frame_id() != 7)
            cr_assert_fail("frame %d", i);
        frame_clear(&frame);
    }
    cr_assert_leq(reader.capacity, 65536);
}

Test(frame, a_line_carries_the_size_of_its_own_payload)
{
    json_t *header = json_pack("{s:i}", "id", 1);
    size_t length;
    char *line = frame_line(header, 12, &length);
    cr_assert_str_eq(line, "{\"id\":1,\"size\":12}\n");
    free(line);
    line = frame_line(header, 0, &length);
    cr_assert_str_eq(line, "{\"id\":1}\n");
    cr_assert_eq(length, strlen(line));
    free(line);
    json_decref(header);
}

Test(frame, lines_of_every_length_are_read_back)
{
    for (int width = 480; width < 540; width++) {
        json_t *header = json_pack("{s:o}", "text", json_sprintf("%*s", width, "\n"));
        size_t length;
        char *line = frame_line(header, 0, &length);
        cr_assert_eq(feed(line), FRAME_READY);
        cr_assert(json_equal(frame.header, header));
        frame_clear(&frame);
        json_decref(header);
        free(line);
    }
}

struct writing {
    int fd;
    struct blob *payload;
    bool written;
};

static void *write_frame(void *argument)
{
    struct writing *writing = argument;
    struct error failure;
    json_t *header = json_object();
    writing->written = frame_write(writing->fd, header, blob_data(writing->payload),
                                   blob_size(writing->payload), &failure);
    json_decref(header);
    return NULL;
}

Test(frame, the_largest_payload_crosses_a_socket_and_its_buffer_is_given_back)
{
    int fds[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
    char *data;
    struct writing writing = {fds[1], blob_reserve(LIMIT_PAYLOAD_BYTES, &data)};
    for (size_t i = 0; i < LIMIT_PAYLOAD_BYTES; i++)
        data[i] = (char)(i % 251);
    pthread_t writer;
    pthread_create(&writer, NULL, write_frame, &writing);
    cr_assert(frame_read(fds[0], &reader, &frame, &error));
    pthread_join(writer, NULL);
    cr_assert(writing.written);
    cr_assert(blob_equal(frame.payload, writing.payload));
    cr_assert_eq(reader.capacity, 0);
    blob_unref(writing.payload);
}

Test(frame, a_closed_peer_is_unavailable_and_raises_no_signal)
{
    int fds[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
    close(fds[1]);
    json_t *header = json_object();
    cr_assert_not(frame_write(fds[0], header, "x", 1, &error));
    cr_assert_eq(error.code, ERROR_UNAVAILABLE);
    error.code = ERROR_NONE;
    cr_assert_not(frame_read(fds[0], &reader, &frame, &error));
    cr_assert_eq(error.code, ERROR_UNAVAILABLE);
    json_decref(header);
}

Test(frame, an_error_survives_the_wire)
{
    struct error sent;
    error_set(&sent, ERROR_LOCKED, "held by %s", "beta");
    frame.header = frame_from_error(&sent);
    cr_assert_not(frame_check(frame.header, &error));
    cr_assert_eq(error.code, ERROR_LOCKED);
    cr_assert_str_eq(error.message, "held by beta");
    json_object_set_new(frame.header, "error", json_null());
    cr_assert(frame_check(frame.header, &error));
}
