#include "host/store/copy.h"

#include "common/hash.h"
#include "common/memory.h"
#include "host/store/rules/sql.h"
#include "host/store/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define PATIENT_LEASE_MS INT64_C(3600000) /* each store sits idle while the other works */
#define PAGE_BYTES ((int64_t)16 << 20)
#define PAGE_ROWS 2000
#define MOST_KEYS 2

/* Both back ends have these tables, with their columns in the same order. */
static const struct table {
    const char *name;
    const char *keys[MOST_KEYS];
    const char *bytes; /* of a row, where that may be large */
} tables[] = {
#define X(NAME, name, key, second_key, bytes) {#name, {key, second_key}, bytes},
    TABLES_COPIED(X)
#undef X
};

/* A pass over one table, in order of key. */
struct pass {
    const struct table *table;
    struct driver *source;
    struct driver *target; /* NULL if the pass only reads */
    char *insert;
    struct value after[MOST_KEYS]; /* the last key, whose texts are owned */
    uint64_t digest;
    struct copy_progress progress;
};

static bool troubled(const struct driver *driver)
{
    return driver && driver->trouble.code != ERROR_NONE;
}

/* Runs `text`, and frees it. */
static const struct value *query(struct driver *driver, char *text, struct values values)
{
    const struct value *row = driver->query_text(driver, text, values);
    free(text);
    return row;
}

static int64_t count_rows(struct driver *driver, const char *table)
{
    const struct value *row =
        query(driver, memory_format("SELECT count(*) FROM %s", table), NO_VALUES);
    return row ? row[0].integer : 0;
}

static const struct value *query_page(struct pass *pass, const char *columns, int64_t limit)
{
    const char *const *keys = pass->table->keys;
    char *key = memory_format("%s%s%s", keys[0], keys[1] ? ", " : "", keys[1] ? keys[1] : "");
    char *later = memory_format("WHERE (%s) > (%s)", key, keys[1] ? "?2, ?3" : "?2");
    const struct value *row =
        query(pass->source,
              memory_format("SELECT %s FROM %s %s ORDER BY %s LIMIT ?1", columns, pass->table->name,
                            pass->progress.rows ? later : "", key),
              VALUES(sql_integer(limit), pass->after[0], pass->after[1]));
    free(later);
    free(key);
    return row;
}

static int64_t rows_that_fit(struct pass *pass)
{
    if (!pass->table->bytes)
        return PAGE_ROWS;
    int64_t rows = 0, bytes = 0;
    const struct value *row = query_page(pass, pass->table->bytes, PAGE_ROWS);
    for (; row && bytes < PAGE_BYTES; row = pass->source->next(pass->source), rows++)
        bytes += row[0].integer;
    return rows;
}

static char *insert_text(const char *table, size_t columns)
{
    char *marks = memory_string("?1");
    for (size_t i = 2; i <= columns; i++) {
        char *more = memory_format("%s, ?%zu", marks, i);
        free(marks);
        marks = more;
    }
    char *text = memory_format("INSERT INTO %s VALUES (%s) ON CONFLICT DO NOTHING", table, marks);
    free(marks);
    return text;
}

static void take_row(struct pass *pass, const struct value *row, struct value key[MOST_KEYS])
{
    size_t columns = pass->source->columns;
    for (size_t i = 0; i < columns; i++) {
        int64_t head[] = {row[i].type, row[i].integer, (int64_t)row[i].size};
        pass->digest = hash_add(pass->digest, head, sizeof head);
        pass->digest = hash_add(pass->digest, row[i].text, row[i].size);
    }
    if (pass->target && !pass->insert)
        pass->insert = insert_text(pass->table->name, columns);
    if (pass->target)
        pass->target->query_text(pass->target, pass->insert, (struct values){row, columns});
    for (size_t i = 0; i < MOST_KEYS && pass->table->keys[i]; i++) {
        free((char *)key[i].text);
        key[i] = row[i];
        key[i].text = memory_string(row[i].text);
    }
    pass->progress.rows++;
}

static void forget_key(struct pass *pass)
{
    for (size_t i = 0; i < MOST_KEYS; i++)
        free((char *)pass->after[i].text);
}

static void run_pass(struct pass *pass, void (*report)(const struct copy_progress *progress))
{
    for (bool more = true; more && !troubled(pass->target);) {
        struct value key[MOST_KEYS] = {0};
        const struct value *row = query_page(pass, "*", rows_that_fit(pass));
        more = row != NULL;
        for (; row; row = pass->source->next(pass->source))
            take_row(pass, row, key);
        forget_key(pass);
        memcpy(pass->after, key, sizeof key);
        if (more || pass->progress.rows == 0)
            report(&pass->progress);
    }
    forget_key(pass);
    free(pass->insert);
}

static bool copy_table(const struct table *table, struct driver *from, struct driver *to,
                       void (*report)(const struct copy_progress *progress), struct error *error)
{
    int64_t total = count_rows(from, table->name);
    struct pass copy = {table, from, to, .progress = {table->name, .total = total}};
    struct pass check = {table, to, .progress = {table->name, .total = total, .verifying = true}};
    run_pass(&copy, report);
    run_pass(&check, report);
    return (copy.digest == check.digest && copy.progress.rows == total &&
            check.progress.rows == total) ||
           error_set(error, ERROR_FAILED,
                     "the copy of the table %s differs from the original (%" PRId64 " and %" PRId64
                     " rows)",
                     table->name, check.progress.rows, total);
}

static bool check_stopped(struct driver *driver, const struct moment *now, const char *which,
                          struct error *error)
{
    const struct value *row =
        driver->query_text(driver,
                           "SELECT machine FROM owners WHERE boot = ?1 AND lease_end > ?2 UNION ALL"
                           " SELECT machine FROM machines WHERE boot = ?1 AND lease_end > ?2",
                           VALUES(sql_text(now->boot), sql_integer(now->lease)));
    return !row || error_set(error, ERROR_CONFLICT,
                             "machine \"%s\" is using the store to copy %s: stop its roused, or if "
                             "that was killed, start it and stop it",
                             row[0].text, which);
}

static struct driver *open_alone(const char *location, bool is_source, struct error *error)
{
    struct driver *driver = store_driver(&(struct store_options){
        .location = location, .machine = "", .lease = PATIENT_LEASE_MS, .must_exist = is_source});
    struct moment now;
    driver->begin(driver, &(struct intent){.writes = true, .alone = true}, &now);
    if (!check_stopped(driver, &now, is_source ? "from" : "to", error))
        driver->trouble = *error;
    return driver;
}

static bool copy_all(struct driver *from, struct driver *to,
                     void (*report)(const struct copy_progress *progress), struct error *error)
{
    if (count_rows(to, "addresses") > 0)
        return error_set(error, ERROR_CONFLICT, "the store to copy to is not empty");
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        /* A daemon that started on the target and ran nothing may still have left rows, such as its
         * caps. */
        query(to, memory_format("DELETE FROM %s", tables[i].name), NO_VALUES);
        if (!copy_table(&tables[i], from, to, report, error))
            return false;
    }
    to->run(to, SQL_NUMBERS_FOLLOW, NO_VALUES);
    return !troubled(from) && to->commit(to);
}

bool copy_store(const char *from, const char *to,
                void (*report)(const struct copy_progress *progress), struct error *error)
{
    if (strcmp(from, to) == 0)
        return error_set(error, ERROR_INVALID, "a store cannot be copied to itself");
    struct driver *source = open_alone(from, true, error);
    struct driver *target = troubled(source) ? NULL : open_alone(to, false, error);
    bool copied = target && !troubled(target) && copy_all(source, target, report, error);
    if (troubled(source) || troubled(target))
        *error = troubled(source) ? source->trouble : target->trouble;
    if (target)
        target->close(target);
    source->close(source);
    return copied;
}
