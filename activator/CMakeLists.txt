file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(rouse_activator STATIC ${sources})
target_link_libraries(rouse_activator PUBLIC rouse_config rouse_common PkgConfig::LIBEVENT)
if(ROUSE_SANITIZE)
    target_compile_definitions(rouse_activator PRIVATE ROUSE_SANITIZE)
endif()

# The kernel maps a program in blocks of 64 KiB. So the parts that many daemons never use, which are
# HTTP with the dashboard and the PostgreSQL back end, are linked side by side and not among the rest.
add_executable(roused "$<TARGET_OBJECTS:rouse_http>"
    "$<FILTER:$<TARGET_OBJECTS:rouse_store>,INCLUDE,/postgres/[^/]*$>" main.c)
target_link_libraries(roused PRIVATE rouse_activator rouse_host)
install(TARGETS roused)

# Each start reads all of a program's relocations, so they are packed if the result runs. Some
# linkers take the option and make a program that the C library refuses.
if(ROUSE_GLIBC AND NOT CMAKE_CROSSCOMPILING)
    include(CheckCSourceRuns)
    set(CMAKE_REQUIRED_LINK_OPTIONS -pie -Wl,--fatal-warnings,-z,pack-relative-relocs)
    check_c_source_runs("int n, *p = &n; int main(void) { return *p; }" ROUSE_PACKED_RELOCATIONS_RUN)
    if(ROUSE_PACKED_RELOCATIONS_RUN)
        target_link_options(roused PRIVATE -Wl,-z,pack-relative-relocs)
    endif()
endif()
