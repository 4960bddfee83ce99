file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rouse_cli_commands STATIC ${sources})
target_link_libraries(rouse_cli_commands PUBLIC rouse_cli_script)

# What `rouse init` writes becomes rows of {language, name, text}.
set(templates "")
foreach(file
        c/Makefile c/hello.c c/roused.conf
        node/hello.mjs node/package.json node/roused.conf
        python/hello.py python/roused.conf
        sh/hello.sh sh/roused.conf)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../templates/${file})
    file(READ ../templates/${file} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
    string(REPLACE "/" "\", \"" names ${file})
    string(APPEND templates "{\"${names}\", \"${escaped}\"},\n")
endforeach()
file(CONFIGURE OUTPUT templates.inc CONTENT "@templates@" @ONLY)
target_include_directories(rouse_cli_commands PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
