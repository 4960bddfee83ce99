# rouse_host_layer(NAME LIBRARY...) makes the library rouse_NAME of every source in host/NAME/.
function(rouse_host_layer name)
    file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
    add_library(rouse_${name} STATIC ${sources})
    target_link_libraries(rouse_${name} PUBLIC ${ARGN})
endfunction()

rouse_host_layer(base rouse_config rouse_common rouse_store PkgConfig::LIBEVENT)
rouse_host_layer(net rouse_base)
rouse_host_layer(engine rouse_net rouse_flow)
rouse_host_layer(jobs rouse_engine)
rouse_host_layer(commands rouse_jobs)
rouse_host_layer(http rouse_commands)

include(http/files.cmake)
target_include_directories(rouse_http PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rouse_host STATIC ${sources})
target_link_libraries(rouse_host PUBLIC rouse_http)
