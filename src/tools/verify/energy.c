// SPDX-License-Identifier: GPL-2.0-or-later
/* The check of energy. It reads powercap by itself, so as to share no mistake with the agent. */
#include "tools/verify/internal.h"

#include <errno.h>
#include <string.h>

#define POWERCAP_DIR "/sys/class/powercap"

/* In microjoules. */
struct power_zone {
    char *directory;
    char *name;
    uint64_t range;
    uint64_t last;
};

struct powercap {
    const struct sysroot *root;
    struct power_zone *zones;
    size_t n_zones;
    uint64_t total;
};

static void powercap_clear(struct powercap *powercap)
{
    ARRAY_FOREACH (zone, powercap->zones, powercap->n_zones) {
        free(zone->directory);
        free(zone->name);
    }
    free(powercap->zones);
}

static bool has_zone(const struct powercap *powercap, const char *name)
{
    ARRAY_FOREACH (zone, powercap->zones, powercap->n_zones)
        if (strcmp(zone->name, name) == 0)
            return true;
    return false;
}

/* A package's zone is named package-N, or package-N-die-M. Any other is passed over. */
static int add_zone(const struct host *host, struct powercap *powercap, const char *entry,
                    char **why)
{
    AUTO_FREE char *directory = xasprintf(POWERCAP_DIR "/%s", entry);
    AUTO_FREE char *name = NULL;
    uint64_t highest, energy;
    char *die;
    int r;

    /* intel-rapl-mmio:N is a second view of a package. */
    if (!text_after(entry, "intel-rapl:") ||
        sysroot_read(host->root, &name, "%s/name", directory) < 0 || !text_after(name, "package-"))
        return 0;

    /* Each die of an Intel package has a meter of its own, but AMD's all show the package's. */
    die = strstr(name, "-die-");
    if (die && host->cpu.vendor == VENDOR_AMD)
        *die = '\0';
    if (has_zone(powercap, name))
        return 0;

    r = sysroot_read_u64(host->root, &highest, "%s/max_energy_range_uj", directory);
    if (r == 0)
        r = sysroot_read_u64(host->root, &energy, "%s/energy_uj", directory);
    if (r < 0)
        return fail(why, r, "cannot read the energy in %s: %s%s", directory, strerror(-r),
                    r == -EACCES ? "; run this as root" : "");
    *ARRAY_APPEND(powercap->zones, powercap->n_zones) =
        (struct power_zone){take_pointer(&directory), take_pointer(&name), highest + 1, energy};
    return 0;
}

static int powercap_open(const struct host *host, struct powercap *powercap, char **why)
{
    AUTO(strings_clear) struct strings entries = {0};

    powercap->root = host->root;
    sysroot_list(host->root, &entries, POWERCAP_DIR);
    ARRAY_FOREACH (entry, entries.items, entries.count) {
        int r = add_zone(host, powercap, *entry, why);

        if (r < 0)
            return r;
    }
    if (powercap->n_zones < host->topology.units[UNIT_PACKAGE].count)
        return fail(why, -ENOENT,
                    "powercap lacks a package's zone to compare with; run 'modprobe "
                    "intel_rapl_msr'");
    return 0;
}

/* A meter takes minutes to wrap, so it cannot do so twice between two calls. */
static double read_joules(void *context)
{
    struct powercap *powercap = context;

    ARRAY_FOREACH (zone, powercap->zones, powercap->n_zones) {
        uint64_t now;

        if (sysroot_read_u64(powercap->root, &now, "%s/energy_uj", zone->directory) < 0)
            return NAN;
        powercap->total += now - zone->last;
        if (now < zone->last)
            powercap->total += zone->range;
        zone->last = now;
    }
    return (double) powercap->total / 1e6;
}

static int stay_busy(void *context, char **why)
{
    (void) context;
    for (uint64_t end = clock_now() + SECOND; clock_now() < end;)
        if (signals_caught())
            return fail(why, -EINTR, "interrupted");
    return 0;
}

/* A file may define joules as more than the packages. */
static int check_members(const struct tap *tap, char **why)
{
    ARRAY_FOREACH (event, tap->events.items, tap->events.count)
        if (strcasestr(*event, "energy_ram") || strcasestr(*event, "dram") ||
            strcasestr(*event, "psys"))
            return fail(why, -EINVAL,
                        "the file's joules includes %s, which the package zones do not; give "
                        "that sum another name",
                        *event);
    return 0;
}

void check_energy(struct check *check)
{
    AUTO(powercap_clear) struct powercap powercap = {0};
    const struct workload workload = {
        .description = "a busy second, beside powercap's package zones",
        .unit = "joules",
        .run = stay_busy,
        .context = &powercap,
        .tolerance = 0.02,
        .other_load = LOAD_NONE,
        .instance = NO_INSTANCE,
        .outlasts_pauses = true,
        .read_reference = read_joules,
    };

    if (tap_open_host_total(&check->tap, check->host, "joules", &check->reason) == 0 &&
        check_members(&check->tap, &check->reason) == 0 &&
        powercap_open(check->host, &powercap, &check->reason) == 0)
        run_trials(check, &workload, &check->host->topology.online);
}
