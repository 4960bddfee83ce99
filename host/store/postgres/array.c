#include "host/store/postgres/array.h"

#include "common/memory.h"
#include "common/text.h"
#include "common/utf8.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

/* An array begins with its number of dimensions, whether it may hold nulls, its element type, its
 * length and its first index. */
#define HEAD_WORDS 5

char *value_mended(const struct value *value)
{
    uint32_t character;
    for (size_t at = 0, length; value->type == VALUE_TEXT && at < value->size; at += length) {
        length = value->text[at] & 0x80
                     ? utf8_decode(value->text + at, value->size - at, &character)
                     : 1;
        if (length == 0)
            return text_from_bytes(value->text, value->size);
    }
    return NULL;
}

static void reserve(struct array *array, size_t more)
{
    if (array->size == 0)
        array->size = HEAD_WORDS * sizeof(uint32_t);
    if (array->size + more <= array->capacity)
        return;
    array->capacity = 2 * array->size + more + 256;
    array->bytes = memory_resize(array->bytes, array->capacity);
}

static void add_element(struct array *array, const void *bytes, size_t size, bool null)
{
    uint32_t length = htobe32(null ? UINT32_MAX : (uint32_t)size);
    reserve(array, sizeof length + size);
    memcpy(array->bytes + array->size, &length, sizeof length);
    if (size > 0)
        memcpy(array->bytes + array->size + sizeof length, bytes, size);
    array->size += sizeof length + size;
    array->count++;
}

void array_add(struct array *array, const struct value *value)
{
    uint64_t integer = htobe64((uint64_t)value->integer);
    char *mended = value_mended(value);
    if (value->type == VALUE_INTEGER)
        add_element(array, &integer, sizeof integer, false);
    else if (mended)
        add_element(array, mended, strlen(mended), false);
    else
        add_element(array, value->text, value->size, value->type == VALUE_NULL);
    free(mended);
}

void arrays_add_row(struct arrays *arrays, const struct command *command, const struct value *row)
{
    for (int i = 0; i < command->parameters; i++) {
        array_add(&arrays->items[i], &row[i]);
        arrays->bytes += sizeof(int64_t) + row[i].size;
    }
    arrays->rows++;
}

void arrays_finish(struct arrays *arrays, const struct command *command, struct value *parameters)
{
    for (int i = 0; i < command->parameters; i++) {
        if (command->elements[i] == TYPE_INFERRED)
            continue;
        struct array *array = &arrays->items[i];
        uint32_t head[HEAD_WORDS] = {htobe32(1), htobe32(1), htobe32(command->elements[i]),
                                     htobe32((uint32_t)array->count), htobe32(1)};
        reserve(array, 0);
        memcpy(array->bytes, head, sizeof head);
        parameters[i] = (struct value){VALUE_BYTES, .text = array->bytes, .size = array->size};
    }
}

void arrays_clear(struct arrays *arrays)
{
    for (size_t i = 0; i < MOST_PARAMETERS; i++)
        free(arrays->items[i].bytes);
    *arrays = (struct arrays){0};
}

static struct value read_value(const PGresult *result, int row, int column)
{
    if (pq.getisnull(result, row, column))
        return (struct value){VALUE_NULL};
    const char *bytes = pq.getvalue(result, row, column);
    size_t size = (size_t)pq.getlength(result, row, column);
    Oid type = pq.ftype(result, column);
    if (type != TYPE_BIGINT && type != TYPE_INTEGER && type != TYPE_SMALLINT &&
        type != TYPE_BOOLEAN)
        return (struct value){type == TYPE_BYTEA ? VALUE_BYTES : VALUE_TEXT, .text = bytes,
                              .size = size};
    uint64_t integer = bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++)
        integer = integer << 8 | (unsigned char)bytes[i];
    return (struct value){VALUE_INTEGER, (int64_t)integer};
}

void grid_fill(struct grid *grid, PGresult *result)
{
    int rows = pq.ntuples(result), columns = pq.nfields(result);
    *grid = (struct grid){result, .rows = (size_t)rows, .columns = (size_t)columns};
    struct value *value = grid->values =
        memory_resize(NULL, 1 + grid->rows * grid->columns * sizeof *value);
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++)
            *value++ = read_value(result, row, column);
}

const struct value *grid_row(const struct grid *grid, size_t row)
{
    return row < grid->rows ? &grid->values[row * grid->columns] : NULL;
}

void grid_clear(struct grid *grid)
{
    if (grid->result)
        pq.clear(grid->result);
    free(grid->values);
    *grid = (struct grid){0};
}

size_t values_bytes(struct values values)
{
    size_t bytes = 0;
    for (size_t i = 0; i < values.count; i++)
        bytes += values.items[i].size;
    return bytes;
}

struct value *values_copy(const struct value *values, size_t count)
{
    size_t size = count * sizeof *values;
    for (size_t i = 0; i < count; i++)
        size += values[i].text ? values[i].size + 1 : 0;
    struct value *copy = memory_resize(NULL, size + 1);
    char *text = (char *)(copy + count);
    for (size_t i = 0; i < count; i++) {
        copy[i] = values[i];
        if (!values[i].text)
            continue;
        copy[i].text = memcpy(text, values[i].text, values[i].size);
        text += values[i].size;
        *text++ = '\0';
    }
    return copy;
}
