#include "common/address.h"
#include "common/blob.h"
#include "common/id.h"
#include "common/map.h"
#include "common/memory.h"

#include <criterion/criterion.h>
#include <stdio.h>

static void add_up(const char *key, void *value, void *total)
{
    (void)key;
    *(int *)total += *(int *)value;
}

Test(map, keeps_its_entries_as_it_grows_and_shrinks)
{
    static int values[1000];
    struct map map = {0};
    char key[16];
    cr_assert_null(map_get(&map, "a"));
    cr_assert_null(map_remove(&map, "a"));
    for (int i = 0; i < 1000; i++) {
        values[i] = i;
        snprintf(key, sizeof(key), "%d", i);
        cr_assert_null(map_put(&map, key, &values[i]));
    }
    for (int i = 0; i < 1000; i += 2) {
        snprintf(key, sizeof(key), "%d", i);
        cr_assert_eq(map_remove(&map, key), &values[i]);
    }
    cr_expect_null(map_get(&map, "998"));
    cr_expect_eq(map_put(&map, "999", &values[0]), &values[999]);
    cr_expect_eq(map_get(&map, "999"), &values[0]);
    cr_expect_eq(map.count, 500);

    int total = 0;
    map_each(&map, add_up, &total);
    cr_expect_eq(total, 500 * 500 - 999);
    map_clear(&map, NULL);
    cr_expect_null(map_get(&map, "1"));
}

Test(memory, an_array_grows_again_after_items_were_dropped)
{
    size_t *items = NULL, count = 0;
    for (size_t kept = 0; kept < 20; kept++) {
        for (count = kept; count < 70;) {
            size_t *item = APPEND(items, count);
            cr_assert_eq(*item, 0);
            *item = count;
        }
    }
    for (size_t i = 0; i < count; i++)
        cr_assert_eq(items[i], i + 1);
    free(items);
}

Test(blob, lives_until_its_last_reference_goes)
{
    struct blob *blob = blob_copy("a\0b", 3), *shared = blob_ref(blob);
    blob_unref(blob);
    cr_expect_arr_eq(blob_data(shared), "a\0b", 4);
    cr_expect_not(blob_equal(shared, NULL));
    blob_unref(shared);
}

Test(blob, null_is_the_empty_blob)
{
    struct blob *empty = blob_copy(NULL, 0);
    cr_expect(blob_equal(empty, NULL));
    cr_expect_str_eq(blob_data(NULL), "");
    blob_unref(empty);
}

Test(id, is_32_hex_digits_and_new_each_time)
{
    char first[ID_SIZE], second[ID_SIZE];
    id_random(first);
    id_random(second);
    cr_expect_eq(strspn(first, "0123456789abcdef"), 32);
    cr_expect_str_neq(first, second);
}

Test(address, keys_differ_when_text_moves_between_parts)
{
    struct address a = {"t", "spawn", "s", "x|y", "z", "script"};
    struct address b = {"t", "spawn", "s", "x", "y|z", "script"};
    char *a_key = address_key(&a), *b_key = address_key(&b);
    cr_expect_not(address_equal(&a, &b));
    cr_expect_str_neq(a_key, b_key);
    free(a_key);
    free(b_key);
}

Test(address, survives_json_and_needs_every_part)
{
    struct address sent = {"t", "spawn", "default", ".", "t.sh", "script"}, received = {0};
    struct error error;
    json_t *object = address_json(&sent);
    cr_assert(address_from_json(object, &received, &error));
    cr_expect(address_equal(&sent, &received));
    address_clear(&received);

    json_object_del(object, "kind");
    cr_expect_not(address_from_json(object, &received, &error));
    cr_expect_null(received.type);
    json_decref(object);
}
