// SPDX-License-Identifier: GPL-2.0-or-later
/* The shipped file and the examples on simulated servers, with their drivers' faults. */
#include "fake_server.h"

#include <math.h>
#include <stdio.h>

#define HOUR (3600 * SECOND)
#define DAY (24 * HOUR)

static const struct server servers[] = {
    {"Skylake", "5.10", 6, 85, RAPL_MSR, IMC_NAMED},
    {"Ice Lake", "6.1", 6, 106, RAPL_MSR, IMC_NAMED},
    {"Sapphire Rapids", "6.1", 6, 143, RAPL_MSR, IMC_UNNAMED},
    {"Xeon Max", "6.12", 6, 143, RAPL_MSR, IMC_WITH_HBM},
    {"Emerald Rapids", "6.1", 6, 207, RAPL_MSR, IMC_UNNAMED},
    {"Granite Rapids", "6.1", 6, 173, NO_POWER_PMU, IMC_NUMBERED},
    {"Granite Rapids", "6.12", 6, 173, RAPL_TPMI_612, IMC_NAMED},
    {"Granite Rapids", "7.2", 6, 173, RAPL_TPMI_72, IMC_NAMED},
    {"Sierra Forest", "6.12", 6, 175, RAPL_TPMI_612, IMC_NAMED},
    {"Zen 2", "5.10", 23, 49, RAPL_MSR, FABRIC},
    {"Zen 3", "6.12", 25, 1, RAPL_MSR, FABRIC},
    {"Zen 4", "6.1", 25, 17, RAPL_MSR, FABRIC},
    {"Zen 4", "6.8", 25, 17, RAPL_MSR, UMC_SATURATING},
    {"Zen 5", "6.12", 26, 2, RAPL_MSR, UMC_BACKPORTED},
};

static const struct server *server_named(const char *name, const char *release)
{
    const struct server *server = servers;

    while (strcmp(server->name, name) != 0 || strcmp(server->release, release) != 0)
        server++;
    return server;
}

/* Declares `scene` and `engine`, counting. */
#define START(server, text)                                                                        \
    SCENE(scene, server_start(server), text);                                                      \
    ENGINE(engine);                                                                                \
    apply(engine, scene)

static double host_total(struct engine *engine, const char *name)
{
    return fetch_total(engine, series_in(engine, SCOPE_HOST, name), 0);
}

static void assert_near(const char *what, double value, double truth)
{
    if (!(fabs(value / truth - 1) < 0.005))
        fail_msg("%s is %g, and not %g", what, value, truth);
}

/* Returns the largest error. */
static double check_totals(const struct server *server, const char *text, uint64_t gap,
                           unsigned n_fetches)
{
    START(server, text);
    AUTO(strings_clear) struct strings gaps = {0};
    struct series *ram = engine_find(engine, SCOPE_HOST, SERIES_EVENT, "power.energy_ram");
    double worst = 0;

    for (unsigned i = 1; i <= n_fetches; i++) {
        double seconds = (double) (i * gap) / SECOND;
        double ratios[3] = {1, 1, 1};

        server_run(engine, gap);
        ratios[0] = host_total(engine, "memory_bytes") / (SERVER_BYTES * seconds);
        if (server->energy != NO_POWER_PMU)
            ratios[1] = host_total(engine, "joules") / (2 * PACKAGE_WATTS * seconds);
        if (ram)
            ratios[2] = (double) fetch_count(engine, ram, 0) / 0x1p32 / (2 * DRAM_WATTS * seconds);
        ARRAY_FOREACH (ratio, ratios + 0, ARRAY_SIZE(ratios)) {
            assert_near(server->name, *ratio, 1);
            worst = fmax(worst, fabs(*ratio - 1));
        }
    }
    gaps = engine_take_gap_reports(engine);
    assert_int_equal(gaps.count, 0);
    return worst;
}

TEST(the_shipped_file_gives_the_true_energy_and_traffic_however_seldom_it_is_fetched)
{
    AUTO_FREE char *shipped = text_of("perfevent.conf");
    double worst = 0;

    ARRAY_FOREACH (server, servers, ARRAY_SIZE(servers)) {
        worst = fmax(worst, check_totals(server, shipped, SECOND, 1500));
        worst = fmax(worst, check_totals(server, shipped, 120 * SECOND, 60));
        worst = fmax(worst, check_totals(server, shipped, HOUR, 12));
        worst = fmax(worst, check_totals(server, shipped, DAY, server->memory > FABRIC ? 20 : 2));
    }
    printf("# The largest error is %.1g of the total.\n", worst);
}

/* So the test above cannot pass for want of faults. */
TEST(the_models_go_wrong_for_a_reader_that_trusts_the_kernel)
{
    const struct {
        const struct server *server;
        uint32_t type;
        uint64_t config;
        double per_second;
    } cases[] = {
        {server_named("Zen 3", "6.12"), 11, 2, PACKAGE_WATTS * 0x1p32},
        {server_named("Skylake", "5.10"), 11, 3, DRAM_WATTS * 0x1p32},
        {server_named("Granite Rapids", "6.12"), 11, 2, PACKAGE_WATTS * 0x1p32},
        {server_named("Granite Rapids", "7.2"), 11, 2, PACKAGE_WATTS * 0x1p32},
        {server_named("Zen 4", "6.8"), 20, 0x10a, SERVER_BYTES / 8 / 64},
        {server_named("Zen 5", "6.12"), 20, 0x10a, SERVER_BYTES / 8 / 64},
        {server_named("Zen 2", "5.10"), 13, 0x3807, SERVER_BYTES / 16 / 64 / 2},
    };

    ARRAY_FOREACH (it, cases, ARRAY_SIZE(cases)) {
        union perf_attr attr = {.fields = {.type = it->type, .config = it->config}};
        struct perf_reading reading;
        AUTO_CLOSE int fd = -1;

        server_start(it->server);
        fd = perf_open(&attr, (struct perf_target){PERF_CPU}, -1);
        perf_enable(fd, true);
        fake_perf.now += 20 * DAY;
        perf_read(fd, &reading, 1);
        assert_true((double) (int64_t) reading.value < 0.9 * it->per_second * 20 * 86400);
    }
}

TEST(joules_pass_the_end_of_64_bits_unfetched)
{
    START(server_named("Zen 3", "6.12"), "[dynamic]\npower.energy-pkg\n");

    server_run(engine, 140 * DAY);
    assert_near("joules", host_total(engine, "joules"), 2 * PACKAGE_WATTS * 140 * 86400.0);
}

static void assert_gap(struct engine *engine, const char *name, const char *cause)
{
    AUTO(strings_clear) struct strings reports = engine_take_gap_reports(engine);
    AUTO_FREE char *reason = series_reason(series_in(engine, SCOPE_CPU, name));

    assert_int_equal(reports.count, 1);
    assert_holds(reports.items[0], cause);
    assert_holds(reason, cause);
    assert_true(series_last_gap(series_in(engine, SCOPE_HOST, "joules")) > 0);
}

TEST(a_meter_left_unread_for_too_long_has_a_gap_and_then_counts_on)
{
    START(server_named("Zen 3", "6.12"), "[dynamic]\npower.energy-pkg\n");
    AUTO_FREE char *reason = NULL;
    double before;

    fake_perf.now += 120 * SECOND;
    before = host_total(engine, "joules");
    assert_true(before >= 0 && before < 2 * PACKAGE_WATTS * 120);
    assert_gap(engine, "power.energy_pkg", "the agent was held up");
    assert_int_equal(series_in(engine, SCOPE_CPU, "power.energy_pkg")->gaps.length / SECOND,
                     2 * 120);

    server_run(engine, DAY + HOUR);
    assert_near("joules", host_total(engine, "joules") - before, 2 * PACKAGE_WATTS * 90000.0);
    reason = series_reason(series_in(engine, SCOPE_CPU, "power.energy_pkg"));
    assert_string_equal(reason, "");
}

TEST(a_suspend_is_a_gap_and_adds_nothing)
{
    START(server_named("Skylake", "5.10"), "[dynamic]\npower.energy-pkg\n");

    fake_perf.time_asleep = HOUR;
    fake_counter(2, 0)->reading.value += UINT64_C(99999) << 32; /* The meter was reset. */
    assert_true(host_total(engine, "joules") == 0);
    assert_gap(engine, "power.energy_pkg", "suspended");
}

TEST(a_fall_that_no_wrap_explains_is_a_gap)
{
    START(server_named("Granite Rapids", "6.12"), "[dynamic]\npower.energy-pkg\n");
    double before;

    server_run(engine, 60 * SECOND);
    before = host_total(engine, "joules");
    fake_counter(2, 0)->reading.value -= UINT64_C(150000) << 32;
    assert_true(host_total(engine, "joules") == before);
    assert_gap(engine, "power.energy_pkg", "the kernel's count fell");
}

TEST(energy_goes_on_through_a_pause_and_traffic_does_not)
{
    AUTO_FREE char *shipped = text_of("perfevent.conf");
    START(server_named("Granite Rapids", "6.12"), shipped);

    set_paused(engine, true);
    server_run(engine, HOUR);
    set_paused(engine, false);
    server_run(engine, HOUR);
    assert_near("joules", host_total(engine, "joules"), 2 * PACKAGE_WATTS * 7200);
    assert_near("bytes", host_total(engine, "memory_bytes"), SERVER_BYTES * 3600);
    assert_int_equal(series_last_gap(series_in(engine, SCOPE_HOST, "memory_bytes")), 0);
}

TEST(only_an_event_that_needs_it_wakes_the_agent)
{
    START(server_named("Ice Lake", "6.1"), "[dynamic]\ncycles\nuncore_imc_*.cas_count_read\n");

    assert_true(engine_deadline(engine) == NEVER);
}

TEST(each_die_of_a_cascade_lake_is_read_from_its_own_cpu)
{
    const char *machine = server_start(server_named("Skylake", "5.10"));

    for (int cpu = 0; cpu < SERVER_CPUS; cpu++)
        put_cpu(machine, cpu, "topology/die_id", (unsigned) cpu / 2 % 2);
    put_pmu(machine, "power", "cpumask", "0,2,4,6");
    {
        SCENE(scene, machine, "[dynamic]\npower.energy-pkg\n");
        ENGINE(engine);

        apply(engine, scene);
        server_run(engine, 60 * SECOND);
        assert_near("joules", host_total(engine, "joules"), 4 * PACKAGE_WATTS * 60);
        assert_int_equal(fake_counter(2, 6)->read_on, 6);
    }
}

static char *reasons_of(const struct server *server, const char *text)
{
    START(server, text);
    char *reasons = NULL;

    ARRAY_FOREACH (diag, scene->diags.items, scene->diags.count)
        text_append(&reasons, " / ", "%s", diag->text);
    return reasons ? reasons : xstrdup("");
}

TEST(where_an_event_cannot_count_the_reason_gives_a_line_that_does)
{
    static const struct server old_sapphire = {"", "5.10", 6, 143, RAPL_MSR, NO_MEMORY_PMU};
    static const struct server old_genoa = {"", "5.10", 25, 17, RAPL_MSR, FABRIC};
    static const struct server bare_genoa = {"", "6.12", 25, 17, NO_POWER_PMU, NO_MEMORY_PMU};
    const struct {
        const struct server *server;
        const char *line, *advice;
        bool is_a_line;
    } cases[] = {
        {server_named("Granite Rapids", "6.12"), "uncore_imc_*.cas_count_read",
         "uncore_imc_*.cas_count_read_sch0", true},
        {server_named("Zen 3", "6.12"), "amd_umc/event=0x0a,rdwrmask=1/", "amd_dram_*.data", true},
        {server_named("Zen 4", "6.1"), "amd_umc/event=0x0a,rdwrmask=1/", "amd_dram_*.read", true},
        {server_named("Zen 4", "6.8"), "amd_dram_*.read", "amd_umc/event=0x0a,rdwrmask=1/", true},
        {server_named("Granite Rapids", "6.1"), "power.energy-pkg",
         "intel_rapl_tpmi' on Linux 6.10"},
        {server_named("Granite Rapids", "6.1"), "RAPL:PACKAGE_ENERGY package",
         "intel_rapl_tpmi', on Linux 6.5"},
        {&old_sapphire, "power/event=0x03/", "'RAPL:DRAM_ENERGY package'"},
        {&old_sapphire, "power.energy-ram", "'RAPL:DRAM_ENERGY package'"},
        {&old_sapphire, "uncore_imc_*.cas_count_read", "a kernel that knows this CPU"},
        {&old_genoa, "amd_umc/event=0x0a,rdwrmask=1/", "Zen 4 or 5 with Linux 6.1"},
        {&bare_genoa, "amd_umc/event=0x0a,rdwrmask=1/", "modprobe amd-uncore"},
        {&bare_genoa, "power.energy-pkg", "'RAPL:PACKAGE_ENERGY package'"},
    };

    ARRAY_FOREACH (it, cases, ARRAY_SIZE(cases)) {
        AUTO_FREE char *asked = xasprintf("[dynamic]\n%s", it->line);
        AUTO_FREE char *advised = xasprintf("[dynamic]\n%s", it->advice);
        AUTO_FREE char *before = reasons_of(it->server, asked);
        AUTO_FREE char *after = it->is_a_line ? reasons_of(it->server, advised) : xstrdup("");

        assert_holds(before, it->advice);
        assert_string_equal(after, "");
    }
}

TEST(memory_bytes_on_a_xeon_max_needs_its_high_bandwidth_memory)
{
    START(server_named("Xeon Max", "6.12"),
          "[dynamic]\nuncore_imc_*.cas_count_read\nuncore_imc_*.cas_count_write\n");

    assert_true(host_total(engine, "memory_bytes") == NO_VALUE);
    assert_holds(series_in(engine, SCOPE_HOST, "memory_bytes")->why_unusable,
                 "uncore_hbm_0.cas_count_read is not configured");
}

static void check_example(const struct server *server, const char *topic, const char *name)
{
    AUTO_FREE char *path = xasprintf("docs/examples/%s.conf", topic);
    AUTO_FREE char *text = text_of(path);
    START(server, text);

    assert_true(host_total(engine, name) >= 0);
    assert_int_equal(diags_count(&scene->diags, DIAG_ERROR), 0);
}

TEST(an_example_counts_on_every_server)
{
    ARRAY_FOREACH (server, servers, ARRAY_SIZE(servers)) {
        check_example(server, "flops", "flops");
        if (server->energy != NO_POWER_PMU)
            check_example(server, "energy", "joules");
    }
}

TEST(each_zen_gets_its_own_mask_for_flops_and_its_own_width)
{
    AUTO_FREE char *flops = text_of("docs/examples/flops.conf");
    AUTO_FREE char *topdown = text_of("docs/examples/topdown.conf");
    AUTO_FREE char *both = xasprintf("%s%s", flops, topdown);

    for (int zen = 4; zen <= 5; zen++) {
        START(zen == 4 ? server_named("Zen 4", "6.8") : server_named("Zen 5", "6.12"), both);
        AUTO_FREE char *expression = NULL;

        assert_int_equal(planned(scene, "fp_operations")->encoding.attr.fields.config,
                         zen == 4 ? 0x1f03 : 0x0f03);
        assert_string_equal(scene->plan->formulas[0]->name, "frontend_bound");
        expression = formula_format(&scene->plan->formulas[0]->formula);
        assert_holds(expression, zen == 4 ? "/ (6 * " : "/ (8 * ");
    }
}

TEST(a_kernel_that_may_list_only_some_channels_gives_no_sum_of_them)
{
    static const struct server partial = {"", "6.1", 6, 173, NO_POWER_PMU, IMC_SOME_NUMBERED};
    AUTO_FREE char *shipped = text_of("perfevent.conf");
    AUTO_FREE char *text = xasprintf("%s[own:derived]\nuncore_imc_*.cas_count_read_sch0\n"
                                     "[formulas]\nf = uncore_imc@cas_count_read_sch0@\n",
                                     shipped);
    START(&partial, text);

    server_run(engine, 60 * SECOND);
    assert_true(host_total(engine, "memory_bytes") == NO_VALUE);
    assert_true(fetch_total(engine, series_in(engine, SCOPE_PACKAGE, "memory_bytes"), 0) ==
                NO_VALUE);
    assert_true(host_total(engine, "own") == NO_VALUE);
    assert_holds(series_in(engine, SCOPE_HOST, "memory_bytes")->why_unusable, "only some of its");
    assert_holds(scene->plan->formulas[0]->reason, "only some of its memory channels");
    assert_true(host_total(engine, "uncore_type_6_0.cas_count_read_sch0") > 0);
}

TEST(an_unfilled_standard_name_advises_an_event_that_this_host_has)
{
    ARRAY_FOREACH (server, servers, ARRAY_SIZE(servers)) {
        START(server, "[dynamic]\ncs\n");
        const char *why = series_in(engine, SCOPE_HOST, "memory_bytes")->why_unusable;
        AUTO_FREE char *advised = xasprintf("[dynamic]\n%.*s", (int) strcspn(why, ":"), why);
        SCENE(other, strrchr(scene->root.prefix, '/') + 1, advised);

        assert_int_equal(other->plan->events.items[0]->verdict, PLAN_COUNT);
    }
}

TEST(a_counter_that_died_has_a_gap_from_its_last_good_read)
{
    START(server_named("Ice Lake", "6.1"), "[dynamic]\ncycles 0\npower.energy-pkg\n");

    server_run(engine, 60 * SECOND);
    host_total(engine, "cycles");
    fake_counter(PERF_COUNT_HW_CPU_CYCLES, 0)->read_error = -ENODATA;
    fake_counter(2, 4)->read_error = -EIO;
    server_run(engine, 14 * SECOND);
    fetch_count(engine, series_in(engine, SCOPE_CPU, "cycles"), 0);
    host_total(engine, "joules");
    apply(engine, scene);
    assert_int_in_range(series_in(engine, SCOPE_CPU, "cycles")->gaps.length / SECOND, 13, 74);
    assert_int_in_range(series_in(engine, SCOPE_CPU, "power.energy_pkg")->gaps.length / SECOND, 13,
                        14);
}

TEST(an_event_that_was_not_counted_for_a_while_has_a_gap_and_its_neighbour_none)
{
    START(server_named("Ice Lake", "6.1"), "[dynamic]\ncycles\npower.energy-pkg\n");
    SCENE(without, strrchr(scene->root.prefix, '/') + 1, "[dynamic]\ncycles\n");

    server_run(engine, 60 * SECOND);
    apply(engine, without);
    server_run(engine, HOUR);
    apply(engine, scene);
    assert_gap(engine, "power.energy_pkg", "it was not counted for a while");
    assert_true(series_in(engine, SCOPE_CPU, "power.energy_pkg")->gaps.length == HOUR);
    assert_true(series_last_gap(series_in(engine, SCOPE_HOST, "power.energy_pkg")) > 0);
}

TEST(a_badly_placed_twin_does_not_displace_a_good_line)
{
    START(server_named("Ice Lake", "6.1"),
          "[dynamic]\npower.energy-pkg\npower/event=2/ 0-7 name=twin\n");

    server_run(engine, 60 * SECOND);
    assert_near("joules", host_total(engine, "joules"), 2 * PACKAGE_WATTS * 60);
}

TEST(energy_is_polled_in_a_group_that_a_software_event_leads)
{
    START(server_named("Zen 3", "6.12"), "[dynamic]\n{cs,power.energy-pkg}\n");

    assert_true(engine_deadline(engine) == fake_perf.now + 15 * SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            the_shipped_file_gives_the_true_energy_and_traffic_however_seldom_it_is_fetched),
        cmocka_unit_test(the_models_go_wrong_for_a_reader_that_trusts_the_kernel),
        cmocka_unit_test(joules_pass_the_end_of_64_bits_unfetched),
        cmocka_unit_test(a_meter_left_unread_for_too_long_has_a_gap_and_then_counts_on),
        cmocka_unit_test(a_suspend_is_a_gap_and_adds_nothing),
        cmocka_unit_test(a_fall_that_no_wrap_explains_is_a_gap),
        cmocka_unit_test(energy_goes_on_through_a_pause_and_traffic_does_not),
        cmocka_unit_test(only_an_event_that_needs_it_wakes_the_agent),
        cmocka_unit_test(each_die_of_a_cascade_lake_is_read_from_its_own_cpu),
        cmocka_unit_test(where_an_event_cannot_count_the_reason_gives_a_line_that_does),
        cmocka_unit_test(memory_bytes_on_a_xeon_max_needs_its_high_bandwidth_memory),
        cmocka_unit_test(an_example_counts_on_every_server),
        cmocka_unit_test(each_zen_gets_its_own_mask_for_flops_and_its_own_width),
        cmocka_unit_test(a_kernel_that_may_list_only_some_channels_gives_no_sum_of_them),
        cmocka_unit_test(an_unfilled_standard_name_advises_an_event_that_this_host_has),
        cmocka_unit_test(a_counter_that_died_has_a_gap_from_its_last_good_read),
        cmocka_unit_test(
            an_event_that_was_not_counted_for_a_while_has_a_gap_and_its_neighbour_none),
        cmocka_unit_test(a_badly_placed_twin_does_not_displace_a_good_line),
        cmocka_unit_test(energy_is_polled_in_a_group_that_a_software_event_leads),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
