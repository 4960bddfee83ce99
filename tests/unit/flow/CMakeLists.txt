rouse_unit_test(flow
    SOURCES branches.c changes.c drive.c experiments.c refusals.c steps.c stored.c transfers.c
            undos.c waits.c
    LIBRARIES rouse_flow)
