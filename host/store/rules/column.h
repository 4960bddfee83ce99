/* The kinds of column in columns.h: the type of each one's field, and how it is read, written and
 * freed. The names end in the kind, so that macros can make them. */
#pragma once

#include "common/clock.h"
#include "common/memory.h"
#include "host/store/rules/sql.h"

#include <stdlib.h>
#include <string.h>

typedef int64_t column_integer, column_reference, column_time;
typedef bool column_flag;
typedef char *column_text, *column_text_or_empty;
typedef char column_id[ID_SIZE];
typedef enum instance_status column_status;
typedef enum suspension column_suspension;

/* clang-format off */
#define COLUMN_READ_integer(field, value) ((field) = (value)->integer)
#define COLUMN_READ_flag(field, value) ((field) = (value)->integer != 0)
#define COLUMN_READ_reference(field, value) ((field) = (value)->integer)
#define COLUMN_READ_time(field, value) ((field) = sql_or(value, NEVER))
#define COLUMN_READ_text(field, value) ((field) = memory_string((value)->text))
#define COLUMN_READ_text_or_empty(field, value)                                                    \
    ((field) = (value)->size ? memory_string((value)->text) : NULL)
#define COLUMN_READ_id(field, value)                                                               \
    ((value)->text && (value)->size < ID_SIZE ? memcpy(field, (value)->text, (value)->size) : NULL)
#define COLUMN_READ_status(field, value) (void)0 /* state.c checks it, and so reads it itself */
#define COLUMN_READ_suspension(field, value)                                                       \
    ((field) = (value)->text ? suspension_from_name((value)->text) : SUSPENSION_NONE)

#define COLUMN_WRITE_integer(field) sql_integer(field)
#define COLUMN_WRITE_flag(field) sql_integer(field)
#define COLUMN_WRITE_reference(field) sql_optional(field, 0)
#define COLUMN_WRITE_time(field) sql_optional(field, NEVER)
#define COLUMN_WRITE_text(field) sql_text(field)
#define COLUMN_WRITE_text_or_empty(field) sql_text((field) ? (field) : "")
#define COLUMN_WRITE_id(field) sql_text(field)
#define COLUMN_WRITE_status(field) sql_text(instance_status_name(field))
#define COLUMN_WRITE_suspension(field) sql_text(suspension_name(field))

#define COLUMN_FREE(field) free(_Generic(&(field), char **: (field), default: NULL))
/* clang-format on */
