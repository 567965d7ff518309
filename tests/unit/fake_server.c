// SPDX-License-Identifier: GPL-2.0-or-later
#include "fake_server.h"

#include <sys/param.h>

enum {
    POWER_TYPE = 11,
    FABRIC_TYPE = 13,
    CHANNEL_TYPE = 20, /* And upwards. */
    HBM_TYPE = 40,
    N_CHANNELS = 2, /* In each package, where the PMUs are the kernel's own. */
    ENERGY_RAM = 3,
};

static const struct server *server;

void put_pmu(const char *machine, const char *pmu, const char *file, const char *text)
{
    AUTO_FREE char *path = xasprintf("sys/bus/event_source/devices/%s/%s", pmu, file);

    put(machine, path, text);
}

void put_cpu(const char *machine, int cpu, const char *file, unsigned number)
{
    AUTO_FREE char *path = xasprintf("sys/devices/system/cpu/cpu%d/%s", cpu, file);
    AUTO_FREE char *text = xasprintf("%u", number);

    put(machine, path, text);
}

void put_cpuinfo(const char *machine, unsigned family, unsigned model)
{
    AUTO_FREE char *text = xasprintf("vendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\n",
                                     family == 6 ? "GenuineIntel" : "AuthenticAMD", family, model);

    put(machine, "proc/cpuinfo", text);
}

static bool has_subchannels(void)
{
    return server->model == 173 || server->model == 175;
}

static bool is_zen_4_or_5(void)
{
    return server->family == 26 || server->model == 17;
}

static bool is_numbered(void)
{
    return server->memory == IMC_NUMBERED || server->memory == IMC_SOME_NUMBERED;
}

static unsigned count_channels(void)
{
    return is_numbered() ? 12 : N_CHANNELS;
}

static void add_pmu(const char *machine, const char *name, unsigned type, const char *mask)
{
    AUTO_FREE char *text = xasprintf("%u", type);

    put_pmu(machine, name, "type", text);
    if (mask)
        put_pmu(machine, name, "cpumask", mask);
    put_pmu(machine, name, "format/event", "config:0-7");
    put_pmu(machine, name, "format/umask", "config:8-15");
}

static void add_power(const char *machine)
{
    static const char scale[] = "2.3283064365386962890625e-10";

    add_pmu(machine, "power", POWER_TYPE, server->energy == RAPL_TPMI_72 ? "0-7" : "0,4");
    put_pmu(machine, "power", "events/energy-pkg", "event=0x02");
    put_pmu(machine, "power", "events/energy-pkg.scale", scale);
    if (server->family != 6)
        return;
    put_pmu(machine, "power", "events/energy-ram", "event=0x03");
    put_pmu(machine, "power", "events/energy-ram.scale", scale);
}

static void add_imc(const char *machine, unsigned channel)
{
    AUTO_FREE char *name = xasprintf(is_numbered() ? "uncore_type_6_%u" : "uncore_imc_%u", channel);

    add_pmu(machine, name, CHANNEL_TYPE + channel, "0,4");
    if (server->memory == IMC_UNNAMED || is_numbered())
        return;
    if (has_subchannels()) {
        put_pmu(machine, name, "events/cas_count_read_sch0", "event=0x05,umask=0xcf");
        put_pmu(machine, name, "events/cas_count_read_sch1", "event=0x06,umask=0xcf");
        put_pmu(machine, name, "events/cas_count_write_sch0", "event=0x05,umask=0xf0");
        put_pmu(machine, name, "events/cas_count_write_sch1", "event=0x06,umask=0xf0");
    } else if (server->model >= 143) {
        put_pmu(machine, name, "events/cas_count_read", "event=0x05,umask=0xcf");
        put_pmu(machine, name, "events/cas_count_write", "event=0x05,umask=0xf0");
    } else {
        put_pmu(machine, name, "events/cas_count_read", "event=0x04,umask=0x03");
        put_pmu(machine, name, "events/cas_count_write", "event=0x04,umask=0x0c");
    }
}

static void add_amd_uncore(const char *machine)
{
    bool is_wide = is_zen_4_or_5() && strcmp(server->release, "5.10") != 0;

    add_pmu(machine, "amd_df", FABRIC_TYPE, "0,4");
    put_pmu(machine, "amd_df", "format/event",
            is_wide ? "config:0-7,32-37" : "config:0-7,32-35,59-60");
    put_pmu(machine, "amd_df", "format/umask", is_wide ? "config:8-15,24-27" : "config:8-15");
    for (unsigned i = 0; i < 2 * N_CHANNELS && server->memory != FABRIC; i++) {
        AUTO_FREE char *name = xasprintf("amd_umc_%u", i);

        add_pmu(machine, name, CHANNEL_TYPE + i, i < N_CHANNELS ? "0" : "4");
        put_pmu(machine, name, "format/rdwrmask", "config:8-9");
    }
}

static int64_t sign_extend(uint64_t value, unsigned bits)
{
    return (int64_t) (value << (64 - bits)) >> (64 - bits);
}

/* The unit is 2^-bits J. */
static unsigned energy_bits(uint64_t config)
{
    return server->family != 6 || (config == ENERGY_RAM && server->model < 143) ? 16 : 14;
}

static void read_meter(struct fake_counter *counter, uint64_t now)
{
    uint64_t config = counter->attr.fields.config;
    unsigned bits = energy_bits(config);
    long double joules =
        (long double) now / SECOND * (config == ENERGY_RAM ? DRAM_WATTS : PACKAGE_WATTS);
    uint64_t raw = (uint32_t) (uint64_t) (joules * (1 << bits));
    int64_t tpmi_scale = (int64_t) (((SECOND >> bits) << 32) / SECOND);
    int64_t difference = sign_extend(raw - counter->previous, 32);

    if (server->energy == RAPL_TPMI_612)
        difference = (int64_t) raw - (int64_t) counter->previous;
    if (counter->is_enabled)
        counter->reading.value +=
            (uint64_t) (difference * (server->energy == RAPL_MSR ? 1 << (32 - bits) : tpmi_scale));
    counter->previous = raw;
}

static void update_meter(struct fake_counter *counter)
{
    uint64_t period = 5 * (MILLISECOND << (31 - energy_bits(0)));

    if (!counter->is_enabled)
        counter->timer_at = fake_perf.now + period;
    for (; counter->timer_at <= fake_perf.now; counter->timer_at += period)
        read_meter(counter, counter->timer_at);
    read_meter(counter, fake_perf.now);
}

static bool is_one_of(uint64_t config, uint64_t one, uint64_t other)
{
    return config == one || config == other;
}

/* The share of a package's traffic that the event sees, or 0 for any other code. Reads are half. */
static double share_of(const struct perf_event_attr *attr)
{
    uint64_t config = attr->config, event = (config & 0xff) | (config >> 32) << 8;
    uint64_t umask = (config >> 8 & 0xff) | (config >> 24 & 0xf) << 8;
    double of_channel = 1.0 / count_channels() / (server->memory == IMC_WITH_HBM ? 2 : 1);

    if (attr->type == FABRIC_TYPE && is_zen_4_or_5())
        return event % 0x40 == 0x1f && event / 0x40 < 12 && is_one_of(umask, 0xffe, 0xfff)
                   ? 1.0 / 24
                   : 0;
    if (attr->type == FABRIC_TYPE)
        return event % 0x40 == 0x07 && event / 0x40 < 8 && umask == 0x38 ? 1.0 / 8 : 0;
    if (server->family != 6)
        return is_one_of(config, 0x10a, 0x20a) ? of_channel / 2 : 0;
    if (attr->type == HBM_TYPE)
        return is_one_of(config, 0xcf05, 0xf005) ? 0.25 : 0;
    if (has_subchannels())
        return is_one_of(event, 5, 6) && is_one_of(umask, 0xcf, 0xf0) ? of_channel / 4 : 0;
    if (server->model >= 143)
        return is_one_of(config, 0xcf05, 0xf005) ? of_channel / 2 : 0;
    return is_one_of(config, 0x304, 0xc04) ? of_channel / 2 : 0;
}

static void update_traffic(struct fake_counter *counter, uint64_t running)
{
    const struct perf_event_attr *attr = &counter->attr.fields;
    const uint64_t top = (UINT64_C(1) << 48) - 1;
    bool is_umc = server->family != 6 && attr->type != FABRIC_TYPE;
    unsigned bits = server->family == 6 ? 64 : is_umc && server->memory == UMC_BACKPORTED ? 47 : 48;
    uint64_t hardware;

    counter->hardware += SERVER_BYTES / 2 * share_of(attr) / (attr->type == HBM_TYPE ? 32 : 64) *
                         (long double) running / SECOND;
    hardware = is_umc ? MIN((uint64_t) counter->hardware, top) : (uint64_t) counter->hardware;
    counter->reading.value += (uint64_t) sign_extend(hardware - counter->previous, bits);
    counter->previous = hardware;
    if (bits == 47 && hardware >> 47)
        counter->hardware = counter->previous = 0;
}

/* The fabric's events take turns: 8 on 4 counters, or 24 on 16. */
static void update(struct fake_counter *counter)
{
    uint32_t type = counter->attr.fields.type;
    uint64_t span = counter->is_enabled ? fake_perf.now - counter->updated_at : 0;
    uint64_t running = type != FABRIC_TYPE ? span : is_zen_4_or_5() ? span / 3 * 2 : span / 2;

    counter->updated_at = fake_perf.now;
    counter->reading.enabled += span;
    counter->reading.running += running;
    if (type == POWER_TYPE)
        update_meter(counter);
    else if (type >= FABRIC_TYPE)
        update_traffic(counter, running);
}

const char *server_start(const struct server *which)
{
    const char *machine = make_small_machine();
    unsigned n_listed;

    server = which;
    n_listed = count_channels() / (server->memory == IMC_SOME_NUMBERED ? 3 : 1);
    fake_perf_reset(NULL);
    fake_perf.now = 1000 * SECOND;
    fake_perf.update = update;
    put(machine, "sys/devices/system/cpu/online", "0-7");
    put(machine, "proc/sys/kernel/osrelease", server->release);
    put(machine, "proc/sys/kernel/nmi_watchdog", "1");
    put_cpuinfo(machine, server->family, server->model);
    for (int cpu = 0; cpu < SERVER_CPUS; cpu++)
        put_cpu(machine, cpu, "topology/physical_package_id", (unsigned) cpu / 4);
    add_pmu(machine, "cpu", PERF_TYPE_RAW, NULL);
    if (server->family != 6)
        put_pmu(machine, "cpu", "format/event", "config:0-7,32-35");
    if (server->energy != NO_POWER_PMU)
        add_power(machine);
    if (server->memory >= FABRIC)
        add_amd_uncore(machine);
    else if (server->memory != NO_MEMORY_PMU)
        for (unsigned channel = 0; channel < n_listed; channel++)
            add_imc(machine, channel);
    if (server->memory == IMC_WITH_HBM)
        add_pmu(machine, "uncore_hbm_0", HBM_TYPE, "0,4");
    return machine;
}

void server_run(struct engine *engine, uint64_t span)
{
    AUTO(diags_clear) struct diags diags = {0};
    uint64_t end = fake_perf.now + span;

    while (engine_deadline(engine) <= end) {
        fake_perf.now = MAX(fake_perf.now, engine_deadline(engine));
        engine_work(engine, NEVER, &diags);
    }
    fake_perf.now = end;
}
