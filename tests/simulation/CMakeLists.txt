add_executable(simulate
    copy.c edits.c grants.c key_lock.c lookup.c main.c messages.c offers.c outside.c program.c
    rules.c threads.c world.c ../unit/flow/stored.c)
target_link_libraries(simulate PRIVATE rouse_flow)
set_target_properties(simulate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

if(ROUSE_SANITIZE)
    add_test(NAME simulation COMMAND simulate 400)
else()
    add_test(NAME simulation COMMAND simulate 4000)
endif()
