# The migrations, in order of name, become a list of C strings.
file(GLOB migration_files CONFIGURE_DEPENDS sqlite/migrations/*.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${migration_files})
set(migrations "")
foreach(file ${migration_files})
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
    string(APPEND migrations "\"${escaped}\",\n")
endforeach()
file(CONFIGURE OUTPUT migrations.inc CONTENT "@migrations@" @ONLY)

add_library(rouse_store STATIC
    batch.c
    operation.c
    store.c
    rules/caps.c
    rules/claim.c
    rules/demand.c
    rules/ending.c
    rules/folder.c
    rules/inbox.c
    rules/intervention.c
    rules/list.c
    rules/move.c
    rules/owner.c
    rules/permission.c
    rules/queue.c
    rules/reading.c
    rules/save.c
    rules/send.c
    rules/show.c
    rules/sql.c
    rules/start.c
    rules/state.c
    rules/tail.c
    rules/transfer.c
    sqlite/connection.c
    sqlite/schema.c
    sqlite/sqlite.c
    sqlite/statements.c)
target_include_directories(rouse_store PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(rouse_store PUBLIC rouse_common PRIVATE PkgConfig::SQLITE Threads::Threads)
