include(CMakePackageConfigHelpers)

# What librouse shares with the stock script worker.
add_library(rouse_session OBJECT
    attempt.c children.c dial.c exchange.c link.c pool.c registration.c request.c run.c session.c
    run_log.c template.c)
target_link_libraries(rouse_session PUBLIC rouse_common Threads::Threads)

add_library(rouse_api OBJECT accessors.c calls.c client.c fixture.c grant.c offer.c operation.c place.c
    serve.c trying.c)
target_link_libraries(rouse_api PUBLIC rouse_common)

set(objects $<TARGET_OBJECTS:rouse_session> $<TARGET_OBJECTS:rouse_api>)

add_library(rouse_shared SHARED ${objects})
target_link_libraries(rouse_shared PRIVATE rouse_common Threads::Threads)
set_target_properties(rouse_shared PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} EXPORT_NAME rouse)

# An archive hides nothing, so the static library is one object in which only rouse_* stays global.
add_custom_command(OUTPUT librouse.o
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o librouse.o ${objects}
            $<TARGET_FILE:rouse_common>
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden librouse.o
    DEPENDS rouse_session rouse_api rouse_common ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(rouse_static STATIC librouse.o)
target_link_libraries(rouse_static INTERFACE ${JANSSON_LDFLAGS} -pthread)
set_target_properties(rouse_static PROPERTIES LINKER_LANGUAGE C)

# Programs in this tree see the public header alone, as <rouse.h>.
configure_file(rouse.h ${PROJECT_BINARY_DIR}/include/rouse.h COPYONLY)
foreach(library rouse_shared rouse_static)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME rouse)
    target_include_directories(${library} INTERFACE
        $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

# FetchContent gives the same names as find_package.
add_library(Rouse::rouse ALIAS rouse_shared)
add_library(Rouse::rouse_static ALIAS rouse_static)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Rouse)
install(TARGETS rouse_shared rouse_static EXPORT Rouse)
install(FILES rouse.h TYPE INCLUDE)
install(EXPORT Rouse NAMESPACE Rouse:: FILE RouseConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(RouseConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/RouseConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH includedir_from_pkgconfig
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(rouse.pc.in rouse.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/rouse.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
