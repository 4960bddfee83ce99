add_library(rouse_flow STATIC
    amend.c ask.c body.c decide.c entry.c finish.c fit.c flow.c journal.c locks.c operate.c
    parallel.c receive.c scope.c sleep.c step.c timers.c transfer.c undo.c values.c wording.c
)
target_link_libraries(rouse_flow PUBLIC rouse_common)
