# The Python and Node libraries in share/rouse, from where pip and npm install them.

set(share ${PROJECT_BINARY_DIR}/share/rouse)
set(node_source ${PROJECT_SOURCE_DIR}/workers/node)

# The build folder has links to the sources' folders, and copies of files, as npm packs no link.
foreach(part python/rouse python/backend python/pyproject.toml python/LICENSE
        node/src node/bundle.mjs node/package.json node/package-lock.json node/tsconfig.json)
    set(source ${PROJECT_SOURCE_DIR}/workers/${part})
    get_filename_component(language ${part} DIRECTORY)
    file(MAKE_DIRECTORY ${share}/${language})
    file(REMOVE ${share}/${part})
    if(IS_DIRECTORY ${source})
        file(CREATE_LINK ${source} ${share}/${part} SYMBOLIC)
        install(DIRECTORY ${source} DESTINATION share/rouse/${language} PATTERN __pycache__ EXCLUDE)
    else()
        configure_file(${source} ${share}/${part} COPYONLY)
        install(FILES ${share}/${part} DESTINATION share/rouse/${language})
    endif()
endforeach()

if(NOT ROUSE_NODE)
    file(REMOVE_RECURSE ${share}/node/dist)
    return()
endif()

find_program(ROUSE_NPM npm)
if(NOT ROUSE_NPM)
    message(STATUS "There is no npm, so share/rouse/node will have only the library's source")
    return()
endif()

# The compiler is the checkout's if that has one. Otherwise it is fetched into the build folder.
set(work ${PROJECT_BINARY_DIR}/node-compiler)
configure_file(${PROJECT_SOURCE_DIR}/package.json ${work}/package.json COPYONLY)
configure_file(${node_source}/tsconfig.json ${work}/tsconfig.json COPYONLY)
if(EXISTS ${node_source}/node_modules/.bin/tsc)
    file(REMOVE_RECURSE ${work}/node_modules)
    file(CREATE_LINK ${node_source}/node_modules ${work}/node_modules SYMBOLIC)
else()
    message(STATUS "Fetching TypeScript for the Node library; -DROUSE_NODE=OFF does without")
    execute_process(WORKING_DIRECTORY ${work} OUTPUT_QUIET RESULT_VARIABLE failed
        COMMAND ${ROUSE_NPM} install --include=dev --ignore-scripts --prefer-offline
                --fetch-retries=0 --no-audit --no-fund --no-update-notifier)
    if(failed)
        message(WARNING "npm failed, so share/rouse/node will have only the library's source")
        return()
    endif()
endif()

file(GLOB node_sources CONFIGURE_DEPENDS ${node_source}/src/*.ts)
add_custom_command(OUTPUT ${share}/node/dist/index.js
    COMMAND ${CMAKE_COMMAND} -E rm -rf src ${share}/node/dist
    COMMAND ${CMAKE_COMMAND} -E copy_directory ${node_source}/src src
    COMMAND node_modules/.bin/tsc --noCheck --outDir ${share}/node/dist
    COMMAND node ${node_source}/bundle.mjs ${share}/node/dist
    DEPENDS ${node_sources} ${node_source}/bundle.mjs ${work}/tsconfig.json
    WORKING_DIRECTORY ${work} COMMENT "Compiling the Node library" VERBATIM)
add_custom_target(rouse_node ALL DEPENDS ${share}/node/dist/index.js)
install(DIRECTORY ${share}/node/dist DESTINATION share/rouse/node)
