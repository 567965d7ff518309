// SPDX-License-Identifier: GPL-2.0-or-later
#include "tools/tables/import.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "client/pcp.h"
#include "render/message.h"
#include "tools/host.h"

enum {
    MAX_SHOWN = 5
};

/*
 * AMD's generations share a family, and an old source takes a new one for the last that it knew.
 * An event that only the older generation has gives that away.
 */
static void check_generation(const struct import *import)
{
    static const struct {
        uint64_t family;
        const char *generation, *name, *own_event;
    } firsts[] = {
        {23, "zen1", "Zen 1", "fp_ret_sse_avx_ops.dp_div_flops"},
        {25, "zen3", "Zen 3", "de_dis_uop_queue_empty_di0"},
        {26, "zen5", "Zen 5", "de_dispatch_stall_cycle_dynamic_tokens_part2.ag_tokens"},
    };
    const struct cpu_model *cpu = &import->host->cpu;

    if (cpu->vendor != VENDOR_AMD)
        return;
    ARRAY_FOREACH (first, firsts, ARRAY_SIZE(firsts))
        if (cpu->family == first->family && !cpu_model_is(cpu, first->generation) &&
            tables_find(&import->tables, TABLE_EVENT, first->own_event).count > 0)
            quit(EXIT_FAILURE,
                 "%s is older than this CPU, and gives it the events of %s; use a newer perf, or "
                 "import " KERNEL_REMEDY,
                 import->tables.source, first->name);
}

static char *list_some(const struct strings *names)
{
    char *list = strings_join(&(struct strings){names->items, MIN(names->count, MAX_SHOWN)}, ", ");

    if (names->count > MAX_SHOWN)
        text_append(&list, " ", "and more; --json has them all");
    return list;
}

static void write_text(const struct import *import, const char *path)
{
    AUTO(printer_close) struct printer printer = printer_open(stdout);
    AUTO_FREE char *absent = strings_join(&import->absent_pmus, ", ");
    AUTO_FREE char *unfitting = list_some(&import->unfitting);
    AUTO_FREE char *left_out = list_some(&import->left_out);

    print_item(&printer, "Took", TONE_PLAIN, "%zu events and %zu metrics for %s, from %s",
               import->tables.of_kind[TABLE_EVENT].count,
               import->tables.of_kind[TABLE_METRIC].count, import->id.text, import->tables.source);
    if (absent)
        print_item(&printer, NULL, TONE_DOUBT, "%zu events need a PMU that is absent now: %s",
                   import->n_without_pmu, absent);
    if (unfitting)
        print_item(&printer, NULL, TONE_DOUBT, "%zu events need another kernel: %s",
                   import->unfitting.count, unfitting);
    print_item(&printer, "Left", left_out ? TONE_DOUBT : TONE_PLAIN, "%s",
               left_out ? left_out : "nothing");
    print_item(&printer, "Wrote", TONE_PLAIN, "%s", path);
    print_item(&printer, NULL, TONE_PLAIN, "an agent reads its tables when it starts or reloads");
}

static json_t *report_json(const struct import *import, const char *path)
{
    return OBJECT({"file", text_json(path)}, {"cpu", text_json(import->id.text)},
                  {"source", text_json(import->tables.source)},
                  {"events", whole_json(import->tables.of_kind[TABLE_EVENT].count)},
                  {"metrics", whole_json(import->tables.of_kind[TABLE_METRIC].count)},
                  {"usable_events", whole_json(import->n_usable)},
                  {"absent_pmus", strings_json(&import->absent_pmus)},
                  {"unfitting", strings_json(&import->unfitting)},
                  {"left", strings_json(&import->left_out)});
}

static void check_events(struct import *import)
{
    struct vendor_table events = tables_find(&import->tables, TABLE_EVENT, NULL);
    AUTO(resolver_clear) struct resolver resolver = {import->host};

    ARRAY_FOREACH (event, events.items, events.count) {
        int r = vendor_check(&resolver, event);

        if (r == 0) {
            import->n_usable++;
        } else if (r != -ENODEV) {
            strings_take(&import->unfitting, xstrdup(event->name));
        } else {
            import->n_without_pmu++;
            strings_find_or_add(&import->absent_pmus, event->pmu[0] != '\0' ? event->pmu : "cpu");
        }
    }
}

static void save(const struct import *import, const char *path)
{
    AUTO_FREE char *text = tables_format(&import->tables);
    int r = strlen(text) > TABLES_MAX_FILE ? -EFBIG : file_replace(path, text);

    if (r < 0)
        quit(EXIT_FAILURE, "cannot write %s: %s%s", path, strerror(-r),
             r == -EACCES ? "; run it as root, or name another file with -o" : "");
}

/* Another machine's tables must not take the place of this one's. */
static char *output_path(const struct import_options *options)
{
    if (options->output)
        return xstrdup(options->output);
    if (options->sysroot)
        return xasprintf("%s/" CAPTURED_TABLES_PATH, options->sysroot);
    return xasprintf("%s/" TABLES_PATH, pmGetConfig("PCP_VAR_DIR"));
}

void import_tables(const struct import_options *options)
{
    static struct import import; /* Each failure exits. */
    const struct host *host = open_host(options->sysroot);
    AUTO_FREE char *path = output_path(options);
    struct stat status;

    import = (struct import){host, cpu_id_of_host(host)};
    if (!import.id.architecture)
        quit(EXIT_FAILURE, "this CPU is not identified as x86, arm64, POWER or s390");
    import.tables.cpu = import.id.model;
    if (options->from && stat(options->from, &status) == 0 && S_ISDIR(status.st_mode))
        import_from_folder(&import, options->from);
    else
        import_from_perf(&import, options->from ? options->from : "perf");
    tables_sort(&import.tables);
    check_generation(&import);
    if (import.tables.of_kind[TABLE_EVENT].count == 0)
        quit(EXIT_FAILURE, "%s has no events for %s; %s", import.tables.source, import.id.text,
             host->has_core_pmu ? "use a newer perf, or import " KERNEL_REMEDY : NO_HARDWARE_PMU);
    save(&import, path);
    check_events(&import);
    if (options->as_json)
        write_json(stdout, report_json(&import, path));
    else
        write_text(&import, path);
}
