/* Writes the metrics in Prometheus's text format. Each is declared once, and docs/monitoring.md
 * lists them. */
#pragma once

#include "host/commands/status_json.h"

#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Leaves out the types that `caller` may not use. */
struct blob *metrics_report(const struct host *host, const struct status_json_facts *facts,
                            const struct caller *caller);
