#include "host/commands/check_report.h"

#include "common/text.h"

/* Instances that do not fit may use all of this, and those with only warnings half. */
#define MOST_BYTES ((size_t)8 << 20)

static void on_judged(void *context, const char *id, enum check_verdict verdict, const char *reason,
                      json_t *warnings)
{
    struct check_report *report = context;
    report->checked++;
    report->empty += verdict == CHECK_EMPTY;
    report->misfits += verdict == CHECK_MISFIT;
    report->failed += verdict == CHECK_FAILED;
    report->warned += warnings != NULL;
    if (!reason && !warnings)
        return;
    if (report->bytes >= (reason ? MOST_BYTES : MOST_BYTES / 2)) {
        report->omitted++;
        return;
    }
    const char *name = verdict == CHECK_MISFIT ? "misfit" : reason ? "failed" : "fits";
    json_t *instance =
        json_pack("{s:o,s:s,s:o,s:o}", "id", text_json(id), "verdict", name, "reason",
                  text_json(reason), "warnings", warnings ? json_incref(warnings) : json_array());
    report->bytes += json_dumpb(instance, NULL, 0, JSON_COMPACT);
    if (!report->instances)
        report->instances = json_array();
    json_array_append_new(report->instances, instance);
}

static void count(json_t *object, const char *key)
{
    json_int_t before = json_integer_value(json_object_get(object, key));
    json_object_set_new(object, key, json_integer(before + 1));
}

static void on_ignored(void *context, const char *op)
{
    struct check_report *report = context;
    if (!report->ignored)
        report->ignored = json_object();
    count(report->ignored, op);
}

const struct check_handlers check_report_handlers = {.judged = on_judged, .ignored = on_ignored};

/* Instances come in order of address, so only the last entry can match. */
void check_report_elsewhere(struct check_report *report, const struct address *address)
{
    if (!report->elsewhere)
        report->elsewhere = json_array();
    json_t *names = address_json(address);
    json_t *last = json_array_get(report->elsewhere, json_array_size(report->elsewhere) - 1);
    if (!json_equal(names, json_object_get(last, "address"))) {
        last = json_pack("{s:O}", "address", names);
        json_array_append_new(report->elsewhere, last);
    }
    count(last, "count");
    json_decref(names);
}

json_t *check_report_json(const struct check_report *report, const char *type, const char *problem)
{
    return json_pack("{s:s,s:b,s:o,s:I,s:I,s:I,s:I,s:I,s:o,s:I,s:o,s:o}", "type", type, "ok",
                     !problem && report->misfits == 0 && report->failed == 0, "problem",
                     text_json(problem), "checked", (json_int_t)report->checked, "empty",
                     (json_int_t)report->empty, "misfits", (json_int_t)report->misfits, "failed",
                     (json_int_t)report->failed, "warned", (json_int_t)report->warned, "instances",
                     report->instances ? json_incref(report->instances) : json_array(), "omitted",
                     (json_int_t)report->omitted, "elsewhere",
                     report->elsewhere ? json_incref(report->elsewhere) : json_array(), "ignored",
                     report->ignored ? json_incref(report->ignored) : json_object());
}

void check_report_clear(struct check_report *report)
{
    json_decref(report->instances);
    json_decref(report->elsewhere);
    json_decref(report->ignored);
    *report = (struct check_report){0};
}
