# A back end's migrations, in order of name, become a list of C strings.
foreach(backend sqlite postgres)
    file(GLOB migration_files CONFIGURE_DEPENDS ${backend}/migrations/*.sql)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${migration_files})
    set(migrations "")
    foreach(file ${migration_files})
        file(READ ${file} hex HEX)
        string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
        string(APPEND migrations "\"${escaped}\",\n")
    endforeach()
    file(CONFIGURE OUTPUT ${backend}/migrations.inc CONTENT "@migrations@" @ONLY)
endforeach()

# For its headers only: the library is loaded if the store turns out to need it.
pkg_check_modules(LIBPQ REQUIRED libpq>=14)

add_library(rouse_store STATIC
    batch.c
    batch_size.c
    copy.c
    hints.c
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
    rules/transfer.c
    rules/update.c
    sqlite/connection.c
    sqlite/schema.c
    sqlite/snapshot.c
    sqlite/sqlite.c
    sqlite/statements.c)
target_include_directories(rouse_store PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(rouse_store PUBLIC rouse_common PRIVATE PkgConfig::SQLITE Threads::Threads
    ${CMAKE_DL_LIBS})
target_include_directories(rouse_store SYSTEM PRIVATE ${LIBPQ_INCLUDE_DIRS})
