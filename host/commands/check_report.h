/* Gathers what a check finds, as the `check` object of docs/protocol.md. */
#pragma once

#include "host/engine/check_worker.h"

/* A zeroed report is empty. */
struct check_report {
    int64_t checked, empty, misfits, failed, warned, omitted;
    json_t *instances, *elsewhere, *ignored;
    size_t bytes; /* of `instances` */
};

/* Their context is a report. */
extern const struct check_handlers check_report_handlers;

/* Counts an instance that is not at its type's configured address. */
void check_report_elsewhere(struct check_report *report, const struct address *address);

/* `problem` says why the check ended early, or is NULL. */
json_t *check_report_json(const struct check_report *report, const char *type, const char *problem);

void check_report_clear(struct check_report *report);
