/* Each store is a schema in the database at ROUSE_POSTGRES, which goes when the tests end. */
#include "tests/unit/store/backend.h"

#include "tests/unit/store/postgres/outside.h"

#include "common/memory.h"
#include "host/store/postgres/postgres.h"

#include <criterion/criterion.h>

static char *uri;

const char *backend_create(void)
{
    const char *database = getenv("ROUSE_POSTGRES");
    cr_assert(database, "run this through tests/e2e/harness/postgres.py");
    char id[ID_SIZE];
    id_random(id);
    return uri = memory_format("%s&schema=t%s", database, id);
}

void backend_destroy(void)
{
    free(uri);
}

struct driver *backend_driver(const struct store_options *options)
{
    return postgres_driver(options);
}

void backend_refuse_record_13(void)
{
    struct outside outside;
    outside_open(&outside, 30000);
    outside_run(&outside, "ALTER TABLE records ADD CONSTRAINT unlucky CHECK (number <> 13)");
    outside_run(&outside, "COMMIT");
    outside_close(&outside);
}
