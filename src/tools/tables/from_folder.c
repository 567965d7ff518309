// SPDX-License-Identifier: GPL-2.0-or-later
/* The JSON files of the kernel's tools/perf/pmu-events/arch. */
#include "tools/tables/import.h"

#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "render/message.h"

struct folder_import {
    struct import *import;
    char *path;       /* The architecture's. */
    json_t *standard; /* Its shared records, by name in lower case. */
    const char *core; /* The PMU of the records that name none. */
};

typedef void record_fn(struct folder_import *folder, json_t *record);

struct translation {
    const char *from, *to;
};

static const char *translate(const struct translation *pairs, size_t count, const char *from)
{
    ARRAY_FOREACH (pair, pairs, count)
        if (strcasecmp(pair->from, from) == 0)
            return pair->to;
    return NULL;
}

/* A comma stands for any number, as in hisi_sccl,ddrc. A PMU's uncore_ is optional in a match. */
static char *pmu_of(const struct folder_import *folder, const char *unit)
{
    static const struct translation units[] = {
        {"L3PMC", "amd_l3"},      {"DFPMC", "amd_df"},          {"UMCPMC", "amd_umc"},
        {"CBO", "uncore_cbox"},   {"SBO", "uncore_sbox"},       {"QPI LL", "uncore_qpi"},
        {"UPI LL", "uncore_upi"}, {"iMPH-U", "uncore_arb"},     {"CPU-M-CF", "cpum_cf"},
        {"CPU-M-SF", "cpum_sf"},  {"PAI-CRYPTO", "pai_crypto"}, {"PAI-EXT", "pai_ext"},
    };
    const char *known, *comma;

    if (!unit)
        return xstrdup(folder->core);
    known = translate(units, ARRAY_SIZE(units), unit);
    comma = strchr(unit, ',');
    if (comma)
        return xasprintf("%.*s*_%s*", (int) (comma - unit), unit, comma + 1);
    return known ? xstrdup(known) : text_lowered(unit);
}

/* The number at that key or, if it has a list of them, the first. */
static uint64_t code_at(const json_t *record, const char *key)
{
    const char *text = text_at(record, key);

    return text ? strtoull(text, NULL, text_after(text, "0x") ? 16 : 10) : 0;
}

/* NULL for an event that needs a register that the kernel has no term for. */
static char *terms_of(const json_t *record)
{
    static const struct translation fields[] = {
        {"UMask", "umask"},           {"CounterMask", "cmask"},       {"Invert", "inv"},
        {"EdgeDetect", "edge"},       {"AnyThread", "any"},           {"PortMask", "ch_mask"},
        {"FCMask", "fc_mask"},        {"NodeType", "type"},           {"RdWrMask", "rdwrmask"},
        {"EnAllCores", "enallcores"}, {"EnAllSlices", "enallslices"}, {"SliceId", "sliceid"},
        {"ThreadMask", "threadmask"},
    };
    static const struct translation registers[] = {
        {"1a6", "offcore_rsp"}, {"1a7", "offcore_rsp"}, {"3f6", "ldlat"}, {"3f7", "frontend"}};
    AUTO_FREE char *address = xasprintf("%" PRIx64, code_at(record, "MSRIndex"));
    const char *extra = translate(registers, ARRAY_SIZE(registers), address);
    char *terms;

    if (!extra && strcmp(address, "0") != 0)
        return NULL;
    if (text_at(record, "ConfigCode"))
        terms = xasprintf("config=%#" PRIx64, code_at(record, "ConfigCode"));
    else if (text_at(record, "EventidCode"))
        terms = xasprintf("eventid=%#" PRIx64, code_at(record, "EventidCode"));
    else
        terms = xasprintf("event=%#" PRIx64,
                          code_at(record, "EventCode") | code_at(record, "ExtSel") << 8);
    ARRAY_FOREACH (field, fields, ARRAY_SIZE(fields))
        if (code_at(record, field->from) != 0)
            text_append(&terms, ",", "%s=%#" PRIx64, field->to, code_at(record, field->from));
    if (text_at(record, "Filter") && text_at(record, "Filter")[0] != '\0')
        text_append(&terms, ",", "%s", text_at(record, "Filter"));
    if (extra)
        text_append(&terms, ",", "%s=%#" PRIx64, extra, code_at(record, "MSRValue"));
    return terms;
}

static void take_event(struct folder_import *folder, const json_t *record, const char *pmu)
{
    /* Intel's files describe the fixed counters, which the kernel knows by other codes. */
    static const struct translation fixed[] = {
        {"inst_retired.any", "event=0xc0"},
        {"inst_retired.any_p", "event=0xc0"},
        {"cpu_clk_unhalted.thread", "event=0x3c"},
        {"cpu_clk_unhalted.core", "event=0x3c"},
        {"cpu_clk_unhalted.thread_any", "event=0x3c,any=1"},
        {"cpu_clk_unhalted.ref", "event=0,umask=0x3"},
    };
    AUTO_FREE char *name = text_lowered(text_at(record, "EventName"));
    AUTO_FREE char *terms = terms_of(record);
    const char *special = translate(fixed, ARRAY_SIZE(fixed), name);

    if (!terms)
        strings_take(&folder->import->left_out,
                     xasprintf("%s: it needs the register %s", name, text_at(record, "MSRIndex")));
    else
        tables_add(&folder->import->tables, TABLE_EVENT,
                   (struct table_entry){name, pmu, special ? special : terms,
                                        text_at(record, "ScaleUnit"), text_at(record, "Counter"),
                                        .description = text_at(record, "BriefDescription")});
}

/* A record for a device outside the CPU names the versions of that device that it is for. */
static bool is_compatible(const struct host *host, const json_t *record, const char *pattern)
{
    const char *versions = text_at(record, "Compat");

    if (!versions)
        return true;
    ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count) {
        AUTO_FREE char *identifier = NULL;

        if (pattern_matches_pmu(pattern, pmu) &&
            sysroot_read(host->root, &identifier, PMU_DIR "/%s/identifier", pmu->directory) == 0 &&
            regex_matches_whole(versions, identifier))
            return true;
    }
    return false;
}

static void take_record(struct folder_import *folder, json_t *record)
{
    const char *shared = text_at(record, "ArchStdEvent");
    AUTO_FREE char *key = text_lowered(shared ? shared : "");
    AUTO_FREE char *pmu = NULL;

    if (shared && json_object_update_missing(record, json_object_get(folder->standard, key)) < 0) {
        strings_take(&folder->import->left_out, xasprintf("%s: no shared file defines it", key));
        return;
    }
    pmu = pmu_of(folder, text_at(record, "Unit"));
    if (!is_compatible(folder->import->host, record, pmu))
        return;
    if (text_at(record, "EventName"))
        take_event(folder, record, pmu);
    if (text_at(record, "MetricName") && text_at(record, "MetricExpr"))
        tables_add(&folder->import->tables, TABLE_METRIC,
                   (struct table_entry){
                       text_at(record, "MetricName"), pmu, text_at(record, "MetricExpr"),
                       text_at(record, "ScaleUnit"), text_at(record, "MetricConstraint"),
                       text_at(record, "MetricGroup"), text_at(record, "BriefDescription")});
}

static void keep_standard(struct folder_import *folder, json_t *record)
{
    const char *name = text_at(record, text_at(record, "EventName") ? "EventName" : "MetricName");
    AUTO_FREE char *key = text_lowered(name ? name : "");

    json_object_set(folder->standard, key, record);
}

/* The files of names and groups are objects, and have no records. */
static void read_files(struct folder_import *folder, const char *pattern, record_fn *take)
{
    AUTO_FREE char *whole = NULL;
    glob_t files;

    for (const char *c = folder->path; *c != '\0'; c++)
        text_append(&whole, "", "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    text_append(&whole, "/", "%s", pattern);
    if (glob(whole, 0, NULL, &files) != 0)
        return;
    ARRAY_FOREACH (path, files.gl_pathv, files.gl_pathc) {
        json_error_t error;
        json_t *records = json_load_file(*path, 0, &error), *record;
        size_t index;

        if (!records)
            quit(EXIT_FAILURE, "%s:%d: %s; copy the folder again", *path, error.line, error.text);
        json_array_foreach (records, index, record)
            take(folder, record);
        json_decref(records);
    }
    globfree(&files);
}

/* Each line of the map is PATTERN,VERSION,FOLDER,core, and the first that matches is used. */
static void read_model(struct folder_import *folder, const struct cpu_id *id)
{
    AUTO_FREE char *path = xasprintf("%s/mapfile.csv", folder->path);
    AUTO_FREE char *map = NULL;

    if (file_read(path, FILE_WAIT, TABLES_MAX_FILE, &map, NULL) < 0)
        quit(EXIT_FAILURE, "cannot read %s; import " KERNEL_REMEDY, path);
    for (char *rest = map; *rest != '\0';) {
        char *line = config_cut_line(&rest);
        const char *pattern = strsep(&line, ",");
        const char *model = strsep(&line, ",") ? strsep(&line, ",") : NULL;
        AUTO_FREE char *files = NULL;

        if (!model || pattern[0] == '#' || !cpu_id_matches(id, pattern))
            continue;
        files = xasprintf("%s/*.json", model);
        read_files(folder, files, take_record);
        return;
    }
}

/* People name the folder arch, one of its parents, or the architecture's own. */
static char *find_architecture(const char *folder, const char *architecture)
{
    static const char *const ways[] = {"", "/arch", "/pmu-events/arch",
                                       "/tools/perf/pmu-events/arch"};

    ARRAY_FOREACH (way, ways, ARRAY_SIZE(ways)) {
        AUTO_FREE char *map = xasprintf("%s%s/%s/mapfile.csv", folder, *way, architecture);

        if (access(map, F_OK) == 0)
            return xasprintf("%s%s/%s", folder, *way, architecture);
    }
    return xstrdup(folder);
}

void import_from_folder(struct import *import, const char *path)
{
    const struct host *host = import->host;
    struct folder_import folder = {import, find_architecture(path, import->id.architecture),
                                   json_object(), ""};
    bool has_several_models = host_is_hybrid(host) && text_equal(import->id.architecture, "arm64");

    import->tables.source = tables_keep(&import->tables, folder.path);
    read_files(&folder, "*.json", keep_standard);
    if (has_several_models) {
        ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count) {
            struct cpu_id id = cpu_id_of(host, cpuset_next(&pmu->cpus, -1));

            folder.core = pmu->name;
            if (pmu_is_core(pmu))
                read_model(&folder, &id);
        }
    } else {
        read_model(&folder, &import->id);
    }
    read_files(&folder, "*/*/sys/*.json", take_record);
    json_decref(folder.standard);
    free(folder.path);
}
