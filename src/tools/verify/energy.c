// SPDX-License-Identifier: GPL-2.0-or-later
/* The check of energy. It reads powercap by itself, so as to share no mistake with the agent. */
#include "tools/verify/verify.h"

#include <errno.h>
#include <string.h>

#define POWERCAP_DIR "/sys/class/powercap"

/* In microjoules. */
struct power_zone {
    uint64_t highest, last;
    char directory[sizeof(POWERCAP_DIR "/") + NAME_MAX];
};

struct powercap {
    const struct sysroot *root;
    struct strings packages; /* The zones' names. */
    struct power_zone *zones;
    size_t n_zones;
    uint64_t total;
};

static void powercap_clear(struct powercap *powercap)
{
    strings_clear(&powercap->packages);
    free(powercap->zones);
}

/* A package's zone is named package-N, or package-N-die-M. Any other is passed over. */
static int add_zone(const struct host *host, struct powercap *powercap, const char *entry,
                    char **why)
{
    AUTO_FREE char *name = NULL;
    struct power_zone *zone;
    char *die;
    int r;

    /* intel-rapl-mmio:N is a second view of a package. */
    if (!text_after(entry, "intel-rapl:") ||
        sysroot_read(host->root, &name, POWERCAP_DIR "/%s/name", entry) < 0 ||
        !text_after(name, "package-"))
        return 0;

    /* Each die of an Intel package has a meter of its own, but AMD's all show the package's. */
    die = strstr(name, "-die-");
    if (die && host->cpu.vendor == VENDOR_AMD)
        *die = '\0';
    if (strings_has(&powercap->packages, name))
        return 0;
    strings_take(&powercap->packages, take_pointer(&name));
    zone = ARRAY_APPEND(powercap->zones, powercap->n_zones);
    snprintf(zone->directory, sizeof(zone->directory), POWERCAP_DIR "/%s", entry);

    r = sysroot_read_u64(host->root, &zone->highest, "%s/max_energy_range_uj", zone->directory);
    if (r == 0)
        r = sysroot_read_u64(host->root, &zone->last, "%s/energy_uj", zone->directory);
    if (r < 0)
        return fail(why, r, "cannot read the energy in %s: %s%s", zone->directory, strerror(-r),
                    r == -EACCES ? "; run this as root" : "");
    return 0;
}

static int powercap_open(const struct host *host, struct powercap *powercap, char **why)
{
    AUTO(strings_clear) struct strings entries = {0};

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
            powercap->total += zone->highest + 1;
        zone->last = now;
    }
    return (double) powercap->total / 1e6;
}

static int stay_busy(void *context)
{
    (void) context;
    for (uint64_t end = clock_now() + 10 * MILLISECOND; clock_now() < end;)
        continue;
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
    AUTO(powercap_clear) struct powercap powercap = {check->host->root};
    const struct workload workload = {
        .description = "a busy second, beside powercap's package zones",
        .unit = "joules",
        .step = stay_busy,
        .n_steps = 100,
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
