// SPDX-License-Identifier: GPL-2.0-or-later
/* The formulas that need no tables. */
#include "plan/formulas/formulas.h"

#include <string.h>

#define TOPDOWN "topdown;topdown_corrected;topdown_spare"

static const struct table_entry formulas[] = {
    {"ipc", "", "derived.instructions / derived.cycles", "", "", "", "Instructions for each cycle"},
    {"ghz", "", "derived.cycles / duration_time / 1e9", "1GHz", "", "",
     "Billions of busy cycles a second, added up over the CPUs"},
    {"cache_miss_ratio", "", "derived.cache_misses / derived.cache_references", "", "", "",
     "Share of cache references that miss"},
    {"branch_miss_ratio", "", "derived.branch_misses / derived.branches", "", "", "",
     "Share of branches that are mispredicted"},
    {"flops", "", "derived.flops / duration_time", "", "", "",
     "Floating-point operations a second"},
    {"memory_bandwidth", "", "derived.memory_bytes / duration_time", "1Bytes/s", "", "",
     "Bytes to and from memory a second"},
    {"watts", "", "derived.joules / duration_time", "1Watts", "", "", "The processor's power"},

    {"frontend_bound", "", "", "", "", TOPDOWN,
     "Share of the pipeline's slots left empty because no instruction had been fetched and "
     "decoded"},
    {"backend_bound", "", "", "", "", TOPDOWN,
     "Share of the pipeline's slots spent waiting for memory or for an execution unit"},
    {"bad_speculation", "", "", "", "", TOPDOWN,
     "Share of the pipeline's slots wasted on work that was thrown away"},
    {"retiring", "", "", "", "", TOPDOWN, "Share of the pipeline's slots that did useful work"},
};

struct vendor_table builtin_formulas(void)
{
    return (struct vendor_table){formulas, ARRAY_SIZE(formulas)};
}

const struct table_entry *builtin_entry(const char *name)
{
    ARRAY_FOREACH (entry, formulas, ARRAY_SIZE(formulas))
        if (strcmp(entry->name, name) == 0)
            return entry;
    return NULL;
}

#define INTEL "event:topdown-fe-bound"
#define SLOTS "event:slots"
#define XEON "icelakex,sapphirerapids,emeraldrapids,graniterapids"
#define ZEN "zen4,zen5"
#define ARM "event:stall_slot"

#define SPARE (1U << TOPDOWN_SPARE)
#define UNCORRECTED (~(1U << TOPDOWN_CORRECTED))

#define THE_REST "max(1 - (frontend_bound + backend_bound + retiring), 0)"

/* Arm's guides correct each core's counts in their own way. */
#define IS(midr) "strcmp_cpuid_str(0x410f" midr ")"
#define V1 IS("d400")
#define N2_OR_V2 IS("d490") " | " IS("d4f0")
#define N3_OR_V3 IS("d8e0") " | " IS("d830")

/* Level 1 of top-down analysis, as each maker defines it. The first that suits the host is used. */
static const struct topdown_formula {
    const char *name;
    const char *hosts; /* As for if=. */
    const char *text;
    unsigned kinds; /* A bit for each topdown_kind that it is for; 0 for all. */
} topdown[] = {
    /* A core has one slots counter, and a plain perf stat needs it. These take general ones. */
    {"td_slots", SLOTS, "cpu@event\\=0xa4\\,umask\\=0x01@", SPARE},
    {"frontend_bound", SLOTS, "cpu@event\\=0x9c\\,umask\\=0x01@ / td_slots", SPARE},
    {"backend_bound", SLOTS, "cpu@event\\=0xa4\\,umask\\=0x02@ / td_slots", SPARE},
    {"retiring", SLOTS, "cpu@event\\=0xc2\\,umask\\=0x02@ / td_slots", SPARE},
    {"bad_speculation", SLOTS, THE_REST, SPARE},

    /* The generic cycles can share the file's counter. */
    {"td_slots", "zen4", "6 * cycles", SPARE},
    {"td_slots", "zen5", "8 * cycles", SPARE},

    {"td_slots", "sierraforest", "6 * cycles"},
    {"td_slots", INTEL,
     "topdown\\-fe\\-bound + topdown\\-bad\\-spec + topdown\\-retiring + topdown\\-be\\-bound"},
    {"frontend_bound", INTEL, "topdown\\-fe\\-bound / td_slots", UNCORRECTED},
    {"backend_bound", INTEL, "topdown\\-be\\-bound / td_slots", UNCORRECTED},
    {"bad_speculation", INTEL, "topdown\\-bad\\-spec / td_slots", UNCORRECTED},
    {"retiring", INTEL, "topdown\\-retiring / td_slots"},

    /* Intel moves dropped operations out of the front end, and on Ice Lake recovery too. */
    {"td_dropped", "icelakex", "cpu@event\\=0x0d\\,umask\\=0x10@ / slots"},
    {"td_dropped", XEON, "cpu@event\\=0xad\\,umask\\=0x10@ / slots"},
    {"td_recovery", "icelakex", "5 * cpu@event\\=0x0d\\,umask\\=1\\,cmask\\=1\\,edge@ / slots"},
    {"frontend_bound", XEON, "topdown\\-fe\\-bound / td_slots - td_dropped"},
    {"backend_bound", "icelakex", "topdown\\-be\\-bound / td_slots + td_recovery"},
    {"backend_bound", XEON, "topdown\\-be\\-bound / td_slots"},
    {"bad_speculation", XEON, THE_REST},

    /* What the four leave went to the core's other thread. */
    {"td_slots", "zen4", "6 * cpu@event\\=0x76@"},
    {"td_slots", "zen5", "8 * cpu@event\\=0x76@"},
    {"frontend_bound", ZEN, "cpu@event\\=0x1a0\\,umask\\=0x01@ / td_slots"},
    {"backend_bound", ZEN, "cpu@event\\=0x1a0\\,umask\\=0x1e@ / td_slots"},
    {"bad_speculation", ZEN, "(cpu@event\\=0xaa\\,umask\\=0x07@ - cpu@event\\=0xc1@) / td_slots"},
    {"retiring", ZEN, "cpu@event\\=0xc1@ / td_slots"},

    /* Before its revision 3, an N2 counts one stalled slot too many in each cycle. */
    {"td_slots", ARM, "#slots * cpu_cycles"},
    {"td_excess", ARM, "1 / #slots if " IS("d490") " ^ " IS("d493") " else 0"},
    {"td_used", ARM, "1 - stall_slot / td_slots + td_excess"},
    {"td_flushes", ARM, "r8162 / cpu_cycles"}, /* STALL_FRONTEND_FLUSH */
    {"td_misses", ARM, "br_mis_pred / cpu_cycles"},
    {"td_front_waste", ARM,
     "td_flushes if " N3_OR_V3 " else td_misses if " N2_OR_V2 " else 4 * td_misses if " V1
     " else 0"},
    {"td_back_waste", ARM, "3 * td_misses if " N2_OR_V2 " else 0"},
    {"frontend_bound", ARM, "stall_slot_frontend / td_slots - td_excess - td_front_waste"},
    {"backend_bound", ARM, "stall_slot_backend / td_slots - td_back_waste"},
    {"bad_speculation", ARM,
     "(1 - op_retired / op_spec) * td_used + td_front_waste + td_back_waste"},
    {"retiring", ARM, "op_retired / op_spec * td_used"},
};

const char *builtin_definition(const struct host *host, const char *name, enum topdown_kind kind)
{
    ARRAY_FOREACH (formula, formulas, ARRAY_SIZE(formulas))
        if (strcmp(formula->name, name) == 0 && formula->definition[0] != '\0')
            return formula->definition;
    ARRAY_FOREACH (formula, topdown, ARRAY_SIZE(topdown))
        if (strcmp(formula->name, name) == 0 &&
            (formula->kinds == 0 || formula->kinds >> kind & 1) &&
            condition_holds(host, formula->hosts, NULL) == 1)
            return formula->text;
    return NULL;
}
