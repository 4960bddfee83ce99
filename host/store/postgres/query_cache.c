#include "host/store/postgres/query_cache.h"

#include "common/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct subject {
    struct answer *answers;
};

/* Returns `start` followed by the values, as a new string that no other values give. It frees
 * `start`. */
static char *spell(char *start, struct values values)
{
    for (size_t i = 0; i < values.count; i++) {
        const struct value *value = &values.items[i];
        char *longer = memory_format("%s%d:%" PRId64 ":%zu:%s", start ? start : "", value->type,
                                     value->integer, value->size, value->text ? value->text : "");
        free(start);
        start = longer;
    }
    return start;
}

static char *spell_subject(const struct value *value)
{
    return spell(NULL, (struct values){value, 1});
}

static char *spell_question(enum statement statement, struct values values)
{
    return spell(memory_format("%d ", statement),
                 (struct values){values.items + 1, values.count - 1});
}

static struct subject *find_subject(const struct query_cache *cache, const struct value *value)
{
    char *key = spell_subject(value);
    struct subject *subject = map_get(&cache->by_subject, key);
    free(key);
    return subject;
}

const struct answer *query_cache_find(const struct query_cache *cache, enum statement statement,
                                      struct values values)
{
    const struct subject *subject = cache->tables ? find_subject(cache, values.items) : NULL;
    if (!subject)
        return NULL;
    char *question = spell_question(statement, values);
    const struct answer *answer = subject->answers;
    while (answer && strcmp(answer->question, question) != 0)
        answer = answer->next;
    free(question);
    return answer;
}

void query_cache_keep(struct query_cache *cache, enum statement statement, struct values values,
                      table_set tables, struct slice slice)
{
    char *key = spell_subject(values.items);
    struct subject *subject = map_get(&cache->by_subject, key);
    if (!subject)
        map_put(&cache->by_subject, key, subject = memory_zeroed(sizeof *subject));
    free(key);

    size_t columns = slice.grid->columns - slice.skip;
    struct value *cells = memory_zeroed(1 + slice.rows * columns * sizeof *cells);
    for (size_t i = 0; i < slice.rows; i++)
        memcpy(cells + i * columns, grid_row(slice.grid, slice.first + i) + slice.skip,
               columns * sizeof *cells);
    struct answer *answer = memory_zeroed(sizeof *answer);
    *answer = (struct answer){subject->answers, spell_question(statement, values),
                              tables,           values_copy(cells, slice.rows * columns),
                              slice.rows,       columns};
    free(cells);
    subject->answers = answer;
    cache->tables |= tables;
}

static void forget_answers(const char *key, void *subject, void *tables)
{
    (void)key;
    for (struct answer **link = &((struct subject *)subject)->answers, *answer; (answer = *link);) {
        if (!(answer->tables & *(table_set *)tables)) {
            link = &answer->next;
            continue;
        }
        *link = answer->next;
        free(answer->question);
        free(answer->values);
        free(answer);
    }
}

void query_cache_forget(struct query_cache *cache, table_set tables, const struct value *subject)
{
    if (!(cache->tables & tables))
        return;
    if (subject) {
        struct subject *found = find_subject(cache, subject);
        if (found)
            forget_answers(NULL, found, &tables);
        return;
    }
    map_each(&cache->by_subject, forget_answers, &tables);
    cache->tables &= ~tables;
    if (!cache->tables)
        map_clear(&cache->by_subject, free);
}
