# Each migration has a file of the same name for each back end. In order of name, they become the
# entries of an array in migration.c: the two texts, and one checksum of both.
file(GLOB migration_names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/sqlite/migrations
    sqlite/migrations/*.sql)
set(migrations "")
foreach(name ${migration_names})
    set(texts "")
    foreach(backend sqlite postgres)
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${backend}/migrations/${name})
        file(READ ${backend}/migrations/${name} hex HEX)
        string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
        string(APPEND texts "\"${escaped}\", ")
    endforeach()
    string(SHA256 checksum "${texts}")
    string(APPEND migrations "{${texts}\"${checksum}\"},\n")
endforeach()
file(CONFIGURE OUTPUT migrations.inc CONTENT "@migrations@" @ONLY)

# For its headers only: the library is loaded if the store turns out to need it.
pkg_check_modules(LIBPQ REQUIRED libpq>=14)

add_library(rouse_store STATIC
    batch.c
    batch_size.c
    copy.c
    hints.c
    migration.c
    operation.c
    prefetch.c
    statement.c
    store.c
    postgres/array.c
    postgres/command.c
    postgres/dialect.c
    postgres/libpq.c
    postgres/pipeline.c
    postgres/postgres.c
    postgres/query_cache.c
    postgres/rows.c
    postgres/schema.c
    postgres/session.c
    postgres/transaction.c
    rules/alert.c
    rules/caps.c
    rules/claim.c
    rules/control.c
    rules/demand.c
    rules/ending.c
    rules/folder.c
    rules/history.c
    rules/inbox.c
    rules/list.c
    rules/load.c
    rules/log.c
    rules/machine.c
    rules/move.c
    rules/notice.c
    rules/owner.c
    rules/permission.c
    rules/purge.c
    rules/queue.c
    rules/retry.c
    rules/save.c
    rules/schedule.c
    rules/send.c
    rules/show.c
    rules/sql.c
    rules/start.c
    rules/state.c
    rules/action_list.c
    rules/tries.c
    rules/update.c
    rules/warning.c
    sqlite/connection.c
    sqlite/schema.c
    sqlite/snapshot.c
    sqlite/sqlite.c
    sqlite/statements.c)
target_include_directories(rouse_store PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(rouse_store PUBLIC rouse_common PRIVATE PkgConfig::SQLITE Threads::Threads
    ${CMAKE_DL_LIBS})
target_include_directories(rouse_store SYSTEM PRIVATE ${LIBPQ_INCLUDE_DIRS})
