// SPDX-License-Identifier: GPL-2.0-or-later
/* The tables that are compiled into a perf program, as `perf list -j` prints them. */
#include "tools/tables/import.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>

#include "base/child.h"
#include "base/clock.h"
#include "render/message.h"

#define REMEDY "use a perf of Linux 6.12 or later, or import " KERNEL_REMEDY

static int prepare_perf(const void *context)
{
    const struct import *import = context;
    const char *prefix = import->host->root->prefix;
    AUTO_FREE char *sysfs = xasprintf("%s/sys", prefix);

    unsetenv("PERF_CPUID");
    unsetenv("SYSFS_PATH");
    if (prefix[0] != '\0') {
        setenv("PERF_CPUID", import->id.text, 1);
        setenv("SYSFS_PATH", sysfs, 1);
    }

    /* As root, perf list mounts tracefs and leaves it there. */
    if (unshare(CLONE_NEWNS) == 0)
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
    return 0;
}

/* What it prints, or NULL if it fails. */
static char *run(const struct import *import, const char *const *argv)
{
    struct child_options options = {argv, .prepare = prepare_perf, import, .log = "/dev/null"};
    AUTO_FREE char *output = NULL;
    int status;
    int r = child_capture(options, NEVER, &output, &status);

    if (r < 0)
        quit(EXIT_FAILURE,
             "cannot run %s: %s; install perf, name another with --from, or import " KERNEL_REMEDY,
             argv[0], strerror(-r));
    return status == 0 ? take_pointer(&output) : NULL;
}

/* perf lists one PMU for all that differ only in their numbers. */
static char *pmu_of(const struct host *host, const char *unit)
{
    const struct pmu *pmu = pmus_find_name(&host->pmus, unit);
    const char *last = strrchr(unit, '_');

    if (pmu && pmu_is_core(pmu))
        return xstrdup(host_is_hybrid(host) ? unit : "");
    if (strcmp(unit, "default_core") == 0)
        return xstrdup("");
    return last && text_made_of(last + 1, DIGITS) ? xstrndup(unit, (size_t) (last - unit))
                                                  : xstrdup(unit);
}

/* What stands between the slashes, or all of a text that has none. */
static char *inside_of(const char *text)
{
    const char *start = strchr(text, '/') ? strchr(text, '/') + 1 : text;

    return xstrndup(start, strcspn(start, "/"));
}

/* perf also lists the kernel's events, which have no topic, and some of its own. */
static void take_event(struct import *import, const json_t *record)
{
    const char *unit = text_at(record, "Unit"), *encoding = text_at(record, "Encoding");
    const char *description = text_at(record, "BriefDescription");
    AUTO_FREE char *name = inside_of(text_at(record, "EventName"));
    AUTO_FREE char *terms = NULL;
    AUTO_FREE char *pmu = NULL;

    if (!unit || !encoding || (!description && !text_at(record, "Topic")) ||
        strcmp(unit, "tool") == 0 || strcmp(unit, "software") == 0 || strstr(encoding, "legacy-"))
        return;
    terms = inside_of(encoding);
    pmu = pmu_of(import->host, unit);

    /* These are one memory controller's each, which perf's list does not show. */
    if (strcmp(pmu, "uncore_imc_free_running") == 0 && text_after(name, "unc_mc"))
        text_append(&pmu, "_", "%.1s", text_after(name, "unc_mc"));
    tables_add(&import->tables, TABLE_EVENT,
               (struct table_entry){name, pmu, terms, text_at(record, "ScaleUnit"),
                                    .description = description});
}

/* Before Linux 6.13 a metric has no Unit, and on a hybrid CPU only its events tell. */
static void take_metric(struct import *import, const json_t *record)
{
    const char *expression = text_at(record, "MetricExpr"), *unit = text_at(record, "Unit");
    const char *name = text_at(record, "MetricName"), *group = text_at(record, "MetricGroup");
    AUTO_FREE char *pmu = NULL;

    if (!expression)
        return;
    ARRAY_FOREACH (other, import->host->pmus.items, import->host->pmus.count) {
        AUTO_FREE char *mention = xasprintf("%s@", other->name);

        if (!unit && pmu_is_core(other) && strstr(expression, mention))
            unit = other->name;
    }
    pmu = pmu_of(import->host, unit ? unit : "");
    tables_add(&import->tables, TABLE_METRIC,
               (struct table_entry){name, pmu, expression, text_at(record, "ScaleUnit"),
                                    .groups = text_equal(group, name) ? NULL : group,
                                    text_at(record, "BriefDescription")});
}

static bool has_wide_value(const char *terms)
{
    for (const char *value = terms; (value = strchr(value, '='));)
        if (strtoull(++value, NULL, 0) > UINT32_MAX)
            return true;
    return false;
}

/* POWER10 has wider values, and so does every Intel core with offcore_rsp since Sandy Bridge. */
static bool has_cut_values(const struct import *import)
{
    struct vendor_table events = tables_find(&import->tables, TABLE_EVENT, NULL);
    bool is_nehalem = cpu_id_matches(&import->id, "GenuineIntel-6-(1[AEF]|2[5CEF])");
    bool needs_wide = cpu_id_matches(&import->id, "0x008.*") && import->host->cpu.pvr != 0;

    ARRAY_FOREACH (event, events.items, events.count) {
        if (has_wide_value(event->definition))
            return false;
        needs_wide |= !is_nehalem && strstr(event->definition, "offcore_rsp=");
    }
    return needs_wide;
}

void import_from_perf(struct import *import, const char *program)
{
    AUTO_FREE char *version = run(import, (const char *[]){program, "--version", NULL});
    AUTO_FREE char *output =
        run(import, (const char *[]){program, "list", "-j", "--deprecated", "pmu", "metric", NULL});
    json_error_t error;
    json_t *records = json_loads(output ? output : "", 0, &error), *record;
    size_t index;

    if (version)
        version[strcspn(version, "\n")] = '\0';
    import->tables.source = tables_keep(&import->tables, version && version[0] ? version : program);
    if (!output)
        quit(EXIT_FAILURE, "%s fails on 'list -j', as those before 6.2 do; " REMEDY,
             import->tables.source);
    if (!json_is_array(records))
        quit(EXIT_FAILURE, "the list from %s is not valid JSON (line %d: %s); " REMEDY,
             import->tables.source, error.line, records ? "it is no array" : error.text);
    json_array_foreach (records, index, record) {
        if (text_at(record, "EventName"))
            take_event(import, record);
        else if (text_at(record, "MetricName"))
            take_metric(import, record);
    }
    json_decref(records);
    if (has_cut_values(import))
        quit(EXIT_FAILURE,
             "%s cuts events' values to 32 bits, so they would count other things; " REMEDY,
             import->tables.source);
}
