#include "host/store/sqlite/blob_head.h"

#include "common/memory.h"
#include "common/preview.h"

#include <stdlib.h>

static void blob_head(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    sqlite3_blob *blob = NULL;
    void *head = memory_resize(NULL, PREVIEW_READ_BYTES);
    int result = sqlite3_blob_open(sqlite3_context_db_handle(context), "main",
                                   (const char *)sqlite3_value_text(arguments[0]),
                                   (const char *)sqlite3_value_text(arguments[1]),
                                   sqlite3_value_int64(arguments[2]), 0, &blob);
    if (result == SQLITE_OK)
        result = sqlite3_blob_read(blob, head, PREVIEW_READ_BYTES, 0);
    sqlite3_blob_close(blob);
    if (result == SQLITE_OK) {
        sqlite3_result_blob(context, head, PREVIEW_READ_BYTES, free);
        return;
    }
    free(head);
    sqlite3_result_error_code(context, result);
}

int blob_head_define(sqlite3 *db)
{
    return sqlite3_create_function(db, "blob_head", 3, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL,
                                   blob_head, NULL, NULL);
}
