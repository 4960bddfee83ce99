add_library(rouse_flow STATIC
    actions.c body.c decide.c entry.c finish.c flow.c journal.c kind.c kind_table.c locks.c
    messages.c model.c operation.c parallel.c parse.c receive.c repair.c replay_check.c scope.c
    sleep.c state.c step.c timers.c undo.c variables.c
)
target_link_libraries(rouse_flow PUBLIC rouse_common)
