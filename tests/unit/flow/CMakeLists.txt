rouse_unit_test(flow
    SOURCES actions.c branches.c changes.c drive.c experiments.c refusals.c steps.c stored.c
            tables.c undos.c waits.c
    LIBRARIES rouse_flow)
