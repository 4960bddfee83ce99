/* A stream gives the same frames and ends the same way, whether it comes whole or in pieces. */
#include "common/frame.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>

static void write_frames(FILE *out, struct frame_reader *reader, enum frame_progress *progress)
{
    struct frame frame;
    struct error error = {0};
    while ((*progress = frame_reader_next(reader, &frame, &error)) == FRAME_READY) {
        size_t length;
        char *line = frame_line(frame.header, blob_size(frame.payload), &length);
        assert(strchr(line, '\n') == line + length - 1);
        fwrite(line, 1, length, out);
        fwrite(blob_data(frame.payload), 1, blob_size(frame.payload), out);
        free(line);
        frame_clear(&frame);
    }
    if (*progress == FRAME_BROKEN)
        fuzz_check_refusal(&error);
}

/* The frames written out again, followed by how the stream ended. */
static struct blob *transcript(const uint8_t *data, size_t size, size_t piece)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    struct frame_reader reader = {0};
    enum frame_progress progress = FRAME_INCOMPLETE;
    for (size_t at = 0; at < size && progress != FRAME_BROKEN; at += piece) {
        frame_reader_feed(&reader, data + at, size - at < piece ? size - at : piece);
        write_frames(out, &reader, &progress);
    }
    fprintf(out, "%d %d", progress, frame_reader_midway(&reader));
    fclose(out);
    frame_reader_clear(&reader);
    struct blob *blob = blob_copy(text, length);
    free(text);
    return blob;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct blob *whole = transcript(data, size, size);
    struct blob *pieces = transcript(data, size, size % 7 + 1);
    assert(blob_equal(whole, pieces));
    blob_unref(whole);
    blob_unref(pieces);
    return 0;
}
