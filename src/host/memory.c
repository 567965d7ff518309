// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/memory.h"

#include <string.h>

/* A kernel that does not know the CPU names each kind of uncore box by the firmware's number. */
static const struct box {
    const char *cpu;
    const char *numbered;
    const char *stem;
    bool has_subchannels;
} boxes[] = {
    {"sapphirerapids", "uncore_type_6", "uncore_imc"},
    {"sapphirerapids", "uncore_type_14", "uncore_hbm"},
    {"emeraldrapids", "uncore_type_6", "uncore_imc"},
    {"graniterapids", "uncore_type_6", "uncore_imc", true},
    {"sierraforest", "uncore_type_6", "uncore_imc", true},
};

/* The data fabric has an event for each channel, 0x40 apart. Before Zen 4 it has no direction. */
static const struct fabric {
    const char *cpu;
    unsigned n_channels;
    unsigned first_event;
    bool has_direction;
} fabrics[] = {
    {"rome", 8, 0x07},
    {"milan", 8, 0x07},
    {"genoa", 12, 0x1f, true},
    {"turin", 12, 0x1f, true},
};

static void name_box(struct pmu *pmu, const struct box *box)
{
    const char *number = text_after(pmu->name, box->numbered);

    if (number && !pmu->alias)
        pmu->alias = xasprintf("%s%s", box->stem, number);
    for (unsigned i = 0; i <= box->has_subchannels; i++) {
        AUTO_FREE char *suffix = box->has_subchannels ? xasprintf("_sch%u", i) : xstrdup("");
        AUTO_FREE char *reads = xasprintf("cas_count_read%s", suffix);
        AUTO_FREE char *writes = xasprintf("cas_count_write%s", suffix);

        pmu_supply_event(pmu, reads, xasprintf("event=%#04x,umask=0xcf", 0x05 + i));
        pmu_supply_event(pmu, writes, xasprintf("event=%#04x,umask=0xf0", 0x05 + i));
    }
}

/* Each channel becomes a PMU, so that one line with a glob counts them all. */
static void add_channels(struct host *host, const struct fabric *fabric)
{
    const struct pmu *found = pmus_find_name(&host->pmus, "amd_df");
    const struct pmu real = found ? *found : (struct pmu){0}; /* The array is about to move. */
    AUTO_FREE char *umask = NULL;

    if (!found || real.fault || pmus_have(&host->pmus, "amd_umc") ||
        sysroot_read(host->root, &umask, PMU_DIR "/amd_df/format/umask") < 0)
        return;

    /* Before Linux 6.0 the mask has only 8 bits. */
    if (fabric->has_direction && !strchr(umask, ','))
        return;
    for (unsigned channel = 0; channel < fabric->n_channels; channel++) {
        struct pmu *pmu = ARRAY_APPEND(host->pmus.items, host->pmus.count);
        unsigned event = fabric->first_event + 0x40 * channel;

        *pmu = (struct pmu){xasprintf("amd_dram_%u", channel),
                            .directory = real.directory,
                            .type = real.type,
                            .reach = real.reach,
                            .cpus = cpuset_copy(&real.cpus),
                            .driver = real.driver};
        if (fabric->has_direction) {
            pmu_supply_event(pmu, "read", xasprintf("event=%#x,umask=0xffe", event));
            pmu_supply_event(pmu, "write", xasprintf("event=%#x,umask=0xfff", event));
        } else {
            pmu_supply_event(pmu, "data", xasprintf("event=%#x,umask=0x38", event));
        }
    }
}

void memory_supply_names(struct host *host)
{
    ARRAY_FOREACH (box, boxes, ARRAY_SIZE(boxes))
        if (cpu_model_is(&host->cpu, box->cpu))
            ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count)
                if (pmu_is(pmu, box->numbered) || pmu_is(pmu, box->stem))
                    name_box(pmu, box);
    ARRAY_FOREACH (fabric, fabrics, ARRAY_SIZE(fabrics))
        if (cpu_model_is(&host->cpu, fabric->cpu))
            add_channels(host, fabric);
}
