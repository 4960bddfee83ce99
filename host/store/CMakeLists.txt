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

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(rouse_store STATIC ${sources})
target_include_directories(rouse_store PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(rouse_store PUBLIC rouse_common PRIVATE PkgConfig::SQLITE Threads::Threads
    ${CMAKE_DL_LIBS})
target_include_directories(rouse_store SYSTEM PRIVATE ${LIBPQ_INCLUDE_DIRS})
