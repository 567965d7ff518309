// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness.h"

#include "fake_perf.h"

#define COUNTERS(name, scene)                                                                      \
    ENGINE(name);                                                                                  \
    apply(name, scene)

enum {
    FAULTS = PERF_COUNT_SW_PAGE_FAULTS,
    SWITCHES = PERF_COUNT_SW_CONTEXT_SWITCHES,
    MIGRATIONS = PERF_COUNT_SW_CPU_MIGRATIONS,
    CAS_READS = 0x304,
};

static int64_t fetch(struct engine *engine, const char *name, int cpu)
{
    return fetch_count(engine, series_in(engine, SCOPE_CPU, name), cpu);
}

static double fetch_sum(struct engine *engine, const char *name, int cpu)
{
    return fetch_total(engine, series_in(engine, SCOPE_CPU, name), cpu);
}

static void assert_status(struct engine *engine, const char *name, const char *state,
                          const char *cause)
{
    const struct series *series = series_in(engine, SCOPE_CPU, name);
    AUTO_FREE char *reason = series_reason(series);

    assert_string_equal(state_name(series_state(series)), state);
    assert_holds(reason, cause);
}

TEST(a_fetch_reads_what_it_needs_once_and_nothing_else)
{
    SCENE(scene, "xeon", "[perf]\ncs 0\nfaults 0\n[x:derived]\ncs\ncs\n");
    COUNTERS(engine, scene);

    series_want(series_in(engine, SCOPE_CPU, "cs"));
    fetch_sum(engine, "x", 0);
    assert_int_equal(fake_counter(SWITCHES, 0)->n_reads, 1);
    assert_int_equal(fake_counter(FAULTS, 0)->n_reads, 0);
}

TEST(a_new_plan_keeps_what_is_unchanged_and_totals_never_restart)
{
    SCENE(first, "xeon", "[perf]\ncs 0\nfaults 0\n");
    SCENE(second, "xeon", "[perf]\ncs 0-1\n");
    COUNTERS(engine, first);

    fake_run(SWITCHES, 0, 5, 100, 100);
    fake_run(FAULTS, 0, 7, 100, 100);
    apply(engine, second);
    assert_int_equal(fake_perf.n_opened, 3);
    assert_int_equal(fetch(engine, "faults", 0), NO_VALUE);
    apply(engine, first);
    fake_run(FAULTS, 0, 1, 100, 100);
    assert_int_equal(fetch(engine, "faults", 0), 8);
    assert_int_equal(fetch(engine, "cs", 0), 5);
    assert_int_equal(engine_summarize(engine).n_counters, 2);
}

TEST(a_starved_counter_has_no_value_and_neither_has_its_sum)
{
    SCENE(scene, "xeon", "[perf]\ncs 0\nfaults 0\n[x:derived]\ncs\nfaults\n");
    COUNTERS(engine, scene);

    fake_run(SWITCHES, 0, 500, 1000, 50);
    assert_int_equal(fetch(engine, "cs", 0), 1000);
    fake_run(SWITCHES, 0, 0, 2000, 0);
    assert_true(fetch_sum(engine, "x", 0) == NO_VALUE);
    assert_status(engine, "cs", "starved", "no time on a hardware counter");
    assert_status(engine, "x", "starved", "cs is starved");
}

TEST(a_counter_that_the_kernel_stopped_is_not_served_as_idle)
{
    SCENE(scene, "xeon", "[perf]\ncs 0-1\n");
    COUNTERS(engine, scene);

    assert_int_equal(fetch(engine, "cs", 1), 0);
    fake_counter(SWITCHES, 1)->is_frozen = true;
    assert_int_equal(fetch(engine, "cs", 1), NO_VALUE);
    assert_int_equal(engine_summarize(engine).n_counters, 1);
    assert_status(engine, "cs", "counting", "on CPU 1, the kernel has stopped");

    assert_true(engine_has_stopped(engine));
    apply(engine, scene);
    fake_run(SWITCHES, 1, 4, 100, 100);
    assert_int_equal(fetch(engine, "cs", 1), 4);
    assert_int_equal(fake_perf.n_opened, 3);
}

static void cpu_changed(struct engine *engine, int cpu)
{
    engine_cpus_changed(engine, &CPUSET_OF(cpu));
}

TEST(a_cpu_that_went_and_came_between_fetches_counts_on_from_its_total)
{
    SCENE(scene, "xeon", "[perf]\ncs 0-1\n[x:derived]\ncs 2.0\n");
    COUNTERS(engine, scene);

    fake_run(SWITCHES, 1, 5, 100, 100);
    fake_counter(SWITCHES, 1)->is_frozen = true;
    cpu_changed(engine, 1);
    apply(engine, scene);
    fake_run(SWITCHES, 1, 2, 100, 100);
    assert_int_equal(fetch(engine, "cs", 1), 7);
    assert_true(fetch_sum(engine, "x", 1) == 14);
    assert_int_equal(fake_perf.n_opened, 3);
}

TEST(an_uncore_event_that_the_kernel_moved_is_not_counted_twice)
{
    SCENE(before, "xeon", "[dynamic]\npower.energy-pkg 0\n");
    SCENE(after, "xeon", "[dynamic]\npower.energy-pkg 1\n");
    COUNTERS(engine, before);
    int old_fd = fake_counter(2, 0)->fd;

    cpu_changed(engine, 0);
    apply(engine, after);

    /* The number is free to be used again only if the old counter was closed first. */
    assert_int_equal(fake_counter(2, 1)->fd, old_fd);
    fake_run(2, 1, 9, 100, 100);
    assert_int_equal(fetch(engine, "power.energy_pkg", 0), NO_VALUE);
    assert_int_equal(fetch(engine, "power.energy_pkg", 1), 9);
}

TEST(an_uncore_event_that_the_kernel_switched_on_during_a_pause_is_stopped)
{
    SCENE(scene, "xeon", "[dynamic]\nuncore_imc_0.cas_count_read 2\n");
    COUNTERS(engine, scene);

    fake_run(CAS_READS, 2, 5, 100, 100);
    set_paused(engine, true);
    fake_counter(CAS_READS, 2)->is_enabled = true; /* It lived on CPU 0, which has gone offline. */
    fake_run(CAS_READS, 2, 1000, 100, 100);
    cpu_changed(engine, 0);
    apply(engine, scene);
    assert_false(fake_counter(CAS_READS, 2)->is_enabled);
    set_paused(engine, false);
    assert_int_equal(fetch(engine, "uncore_imc_0.cas_count_read", 2), 5);
}

TEST(a_pause_in_the_middle_of_opening_leaves_nothing_running)
{
    SCENE(scene, "xeon", "[perf]\ncs 0\nfaults 0\nmigrations 0\n[x:derived]\ncs\n");
    ENGINE(engine);

    engine_apply(engine, scene->plan);
    while (fake_perf.n_opened == 0)
        assert_false(engine_work(engine, 0, &scene->diags));
    assert_status(engine, "faults", "unavailable", "still opening");
    assert_status(engine, "x", "unavailable", "still opening");
    set_paused(engine, true);
    assert_true(engine_work(engine, NEVER, &scene->diags));
    for (size_t i = 0; i < 3; i++)
        assert_false(fake_perf.counters[i].is_enabled);
    assert_status(engine, "x", "paused", "cs is paused");
}

TEST(a_pinned_event_that_lost_its_counter_is_starved_and_opened_again)
{
    SCENE(scene, "xeon", "[perf]\ncycles:D 0\n");
    COUNTERS(engine, scene);

    fake_counter(PERF_COUNT_HW_CPU_CYCLES, 0)->read_error = -ENODATA;
    assert_int_equal(fetch(engine, "cycles_D", 0), NO_VALUE);
    assert_status(engine, "cycles_D", "starved", "pinned");
    assert_true(engine_has_stopped(engine));
    apply(engine, scene);
    fake_run(PERF_COUNT_HW_CPU_CYCLES, 0, 3, 100, 100);
    assert_int_equal(fetch(engine, "cycles_D", 0), 3);
}

TEST(starvation_names_the_watchdog_where_it_is_on)
{
    SCENE(scene, "xeon", "[perf]\ncycles 0\n");
    COUNTERS(engine, scene);

    fake_run(PERF_COUNT_HW_CPU_CYCLES, 0, 0, 2000, 0);
    assert_int_equal(fetch(engine, "cycles", 0), NO_VALUE);
    assert_status(engine, "cycles", "starved", "kernel.nmi_watchdog=0");
}

TEST(a_gauge_may_fall_and_minus_one_is_no_value)
{
    SCENE(scene, "xeon", "[dynamic]\nmsr.cpu_thermal_margin 0\n");
    COUNTERS(engine, scene);

    fake_run(7, 0, 60, 1000, 100);
    assert_int_equal(fetch(engine, "msr.cpu_thermal_margin", 0), 60);
    fake_counter(7, 0)->reading.value = 45;
    assert_int_equal(fetch(engine, "msr.cpu_thermal_margin", 0), 45);
    fake_counter(7, 0)->reading.value = UINT64_MAX;
    fetch(engine, "msr.cpu_thermal_margin", 0);
    assert_false(
        series_count(series_in(engine, SCOPE_CPU, "msr.cpu_thermal_margin"), 0, &(uint64_t){0}));
}

static int refuse_past_twelve(const union perf_attr *attr, int cpu)
{
    (void) cpu;
    return fake_perf.n_opened >= 12 && attr->fields.config == FAULTS ? -EMFILE : 0;
}

TEST(an_event_gets_all_its_descriptors_or_none)
{
    SCENE(scene, "xeon", "[perf]\ncs\nfaults\nmigrations 0\n");
    ENGINE(engine);

    fake_perf.refuse = refuse_past_twelve;
    apply(engine, scene);
    assert_int_equal(engine_summarize(engine).n_counters, 8 + 1);
    assert_status(engine, "faults", "unavailable", "limit of 32 open files");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 3, "hard limit to 49");
}

static int refuse_faults_from_cpu_4(const union perf_attr *attr, int cpu)
{
    return attr->fields.config == FAULTS && cpu >= 4 ? -ENOENT : 0;
}

TEST(an_event_that_opens_on_some_cpus_names_the_others_and_joins_no_partial_sum)
{
    SCENE(scene, "alderlake", "[perf]\ncs\nfaults\n[x:derived]\ncs\nfaults\n");
    ENGINE(engine);

    fake_perf.refuse = refuse_faults_from_cpu_4;
    apply(engine, scene);
    assert_status(engine, "faults", "counting", "on CPU 4-7, the PMU does not support");
    assert_status(engine, "x", "unavailable", "cs counts on CPU 0-7, but faults on CPU 0-3");
}

TEST(a_sum_scales_its_members_wherever_its_section_stands)
{
    SCENE(scene, "xeon",
          "[first:derived]\nfaults 0.5\ncs node 64.0\n[perf]\ncs\nfaults name=f\n"
          "[dynamic]\npower.energy-ram\n[joules:derived]\npower.energy_ram perf_scale\n"
          "[tiny:derived]\nf 1e-9\n");
    COUNTERS(engine, scene);

    fake_run(FAULTS, 1, 3, 100, 100);
    fake_run(SWITCHES, 1, 2, 100, 100);
    fake_run(3, 4, UINT64_C(5) << 32, 100, 100);
    assert_true(fetch_sum(engine, "first", 1) == 129.5);
    assert_true(fetch_sum(engine, "joules", 4) == 5);
    assert_true(fetch_sum(engine, "tiny", 1) == 3 * 1e-9);
    assert_int_equal(engine_summarize(engine).n_derived, 3);
    assert_int_equal(scene->diags.count, 0);
}

TEST(perf_scale_finds_the_sysfs_twin_of_an_event_spelled_another_way)
{
    SCENE(scene, "xeon", "[dynamic]\n");
    AUTO(resolver_clear) struct resolver resolver = {scene->host};
    struct encoding encoding = {.attr.fields = {.type = 14, .config = 0xc04},
                                .pmu = pmus_find_type(&scene->host->pmus, 14)};

    assert_true(resolve_scale(&resolver, &encoding) == 0x1p-14);
    encoding.attr.fields.config = 0xf04;
    assert_true(resolve_scale(&resolver, &encoding) == 0);
}

TEST(a_sum_goes_on_rising_when_its_member_wraps)
{
    SCENE(scene, "xeon", "[dynamic]\npower.energy-pkg\n[j:derived]\npower.energy-pkg perf_scale\n");
    COUNTERS(engine, scene);

    for (int quarter = 1; quarter <= 5; quarter++) {
        fake_run(2, 0, UINT64_C(1) << 62, 1000, 100);
        assert_true(fetch_sum(engine, "j", 0) == quarter * 0x1p30);
    }
}

TEST(the_first_alternative_whose_members_all_open_is_used)
{
    SCENE(scene, "xeon",
          "[perf]\ncs 4\nfaults 4\nmigrations 5\n[x:derived]\n||\nmsr.tsc\n||\ncs\nfaults\n||\n"
          "cs\nmigrations\n||\ncs\ncs bogus\n||\ncs 10.0\n||\ncs 100.0\n");
    ENGINE(engine);

    fake_perf.refuse = refuse_faults_from_cpu_4;
    apply(engine, scene);
    fake_run(SWITCHES, 4, 1, 100, 100);
    assert_true(fetch_sum(engine, "x", 4) == 10);
}

TEST(a_sum_that_changes_members_does_not_jump)
{
    SCENE(first, "xeon", "[perf]\ncs 0\nfaults 0\n[x:derived]\ncs\n");
    SCENE(second, "xeon", "[perf]\ncs 0\nfaults 0\n[x:derived]\nfaults\n");
    COUNTERS(engine, first);

    fake_run(SWITCHES, 0, 5, 100, 100);
    fake_run(FAULTS, 0, 1000, 100, 100);
    apply(engine, second);
    fake_run(FAULTS, 0, 2, 100, 100);
    assert_true(fetch_sum(engine, "x", 0) == 7);
}

TEST(a_sum_with_no_usable_alternative_says_why)
{
    static const struct {
        const char *members;
        const char *state;
        const char *cause;
    } cases[] = {
        {"", "unavailable", "no members"},
        {"msr.tsc", "unavailable", "msr.tsc (line 6): it is not configured"},
        {"cs perf_scale", "unavailable", "sysfs has no scale"},
        {"cs\nfaults", "unavailable", "mismatch: cs counts on CPU 0, but faults on CPU 1"},
        {"cs\ncs -1.0", "invalid", "negative"},
        {"cs 0,5", "invalid", "write a scale with a point"},
        {"cs\ncs]", "invalid", "a header without its ["},
        {"msr.cpu_thermal_margin", "invalid", "it is a gauge"},
    };

    ARRAY_FOREACH (bad, cases, ARRAY_SIZE(cases)) {
        AUTO_FREE char *text = xasprintf(
            "[perf]\ncs 0\nfaults 1\nmsr.cpu_thermal_margin\n[x:derived]\n%s\n", bad->members);
        SCENE(scene, "xeon", text);
        COUNTERS(engine, scene);

        assert_status(engine, "x", bad->state, bad->cause);
        assert_true(fetch_sum(engine, "x", 0) == NO_VALUE);
        assert_int_equal(engine_summarize(engine).n_derived, 0);
        assert_int_equal(fetch(engine, "cs", 0), 0);
    }
}

TEST(a_bare_integer_on_a_member_is_a_cpu_and_gets_advice)
{
    SCENE(scene, "xeon", "[perf]\nfaults\ncs 1\n[x:derived]\nfaults 64\n[y:derived]\ncs 1\n");
    COUNTERS(engine, scene);

    fake_run(FAULTS, 0, 3, 100, 100);
    assert_true(fetch_sum(engine, "x", 0) == 3);
    assert_said(&scene->diags, DIAG_WARNING, 5, "write 64.0");
    assert_int_equal(scene->diags.count, 1);
}

TEST(alternatives_may_be_written_as_stock_allows)
{
    static const char *const sections[] = {
        "[my_sum:derived]\nmsr.tsc ||\ncs 2.0 ||\ncs\n",
        "[my_sum:derived]\nCS\n|| cs 2.0\n",
        "[\"my sum:derived\"]\nmsr.tsc\n[my_sum:derived]\ncs 2.0\n[my_sum:derived]\ncs\n",
    };

    ARRAY_FOREACH (section, sections, ARRAY_SIZE(sections)) {
        AUTO_FREE char *text = xasprintf("[perf]\ncs 0\n%s", *section);
        SCENE(scene, "xeon", text);
        COUNTERS(engine, scene);

        fake_run(SWITCHES, 0, 3, 100, 100);
        assert_true(fetch_sum(engine, "my_sum", 0) == 6);
        assert_int_equal(diags_count(&scene->diags, DIAG_ERROR), 0);
    }
}

TEST(a_derived_name_must_be_free)
{
    SCENE(scene, "xeon",
          "[perf]\ncs name=derived.y\n[x:derived]\ncs\n[y:derived]\ncs\n[active:derived]\ncs\n");

    assert_int_equal(count_own_derived(scene), 1);
    assert_said(&scene->diags, DIAG_ERROR, 5, "taken already");
    assert_said(&scene->diags, DIAG_ERROR, 7, "perfevent.derived.active");
}

TEST(a_changed_event_has_no_value_until_it_is_reopened)
{
    SCENE(first, "xeon", "[perf]\ncs 0 name=x\n");
    SCENE(second, "xeon", "[perf]\nfaults 0 name=x\n");
    COUNTERS(engine, first);

    fake_run(SWITCHES, 0, 5, 100, 100);
    engine_apply(engine, second->plan);
    assert_int_equal(fetch(engine, "x", 0), NO_VALUE);
    assert_status(engine, "x", "unavailable", "still opening");
    assert_true(engine_work(engine, NEVER, &second->diags));
    fake_run(FAULTS, 0, 2, 100, 100);
    assert_int_equal(fetch(engine, "x", 0), 7);
}

TEST(a_group_that_its_cpu_dissolved_keeps_each_last_count)
{
    SCENE(scene, "xeon", "[perf]\n{cs,faults} 1\n");
    COUNTERS(engine, scene);

    fake_run(SWITCHES, 1, 5, 100, 100);
    fake_run(FAULTS, 1, 7, 100, 100);
    fake_counter(SWITCHES, 1)->is_dissolved = true;
    cpu_changed(engine, 1);
    apply(engine, scene);
    assert_int_equal(fetch(engine, "cs", 1), 5);
    assert_int_equal(fetch(engine, "faults", 1), 7);
}

TEST(a_task_is_one_instance_and_its_group_is_scaled_as_one)
{
    SCENE(scene, "xeon", "");
    struct config *config = config_of_event("{cs,faults}", &scene->diags);
    const struct plan *plan = plan_build(
        config, scene->host, &(struct plan_options){.scope = SCOPE_TASK, .is_events_only = true},
        &scene->diags);
    struct engine *engine = engine_new((struct engine_options){.task = 1});

    engine_apply(engine, plan);
    engine_work(engine, NEVER, &scene->diags);
    assert_int_equal(fake_perf.n_opened, 2);
    fake_counter(SWITCHES, -1)->is_enabled = true; /* By the exec. */
    fake_run(SWITCHES, -1, 10, 2, 50);
    fake_run(FAULTS, -1, 30, 2, 51);
    engine_finish(engine);
    assert_int_equal(fetch_count(engine, series_in(engine, SCOPE_TASK, "cs"), 0), 20);
    assert_int_equal(fetch_count(engine, series_in(engine, SCOPE_TASK, "faults"), 0), 60);
    engine_free(engine);
    plan_free(plan);
    config_free(config);
}

TEST(a_sum_that_changes_members_counts_no_interval_twice_at_any_slice)
{
    SCENE(first, "xeon", "[perf]\ncs 0\nfaults 0\n[x:derived]\ncs\n");
    SCENE(second, "xeon", "[perf]\ncs 0\nfaults 0\n[x:derived]\nfaults\n");
    COUNTERS(engine, first);
    double expected = 0;

    engine_apply(engine, second->plan);
    do {
        fake_run(SWITCHES, 0, 100, 100, 100);
        fake_run(FAULTS, 0, 100, 100, 100);
        expected += 100;
        assert_true(fetch_sum(engine, "x", 0) == expected);
    } while (!engine_work(engine, 0, &second->diags));
    assert_true(fetch_sum(engine, "x", 0) == expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_fetch_reads_what_it_needs_once_and_nothing_else, fake_perf_reset),
        cmocka_unit_test_setup(a_new_plan_keeps_what_is_unchanged_and_totals_never_restart,
                               fake_perf_reset),
        cmocka_unit_test_setup(a_starved_counter_has_no_value_and_neither_has_its_sum,
                               fake_perf_reset),
        cmocka_unit_test_setup(a_counter_that_the_kernel_stopped_is_not_served_as_idle,
                               fake_perf_reset),
        cmocka_unit_test_setup(a_cpu_that_went_and_came_between_fetches_counts_on_from_its_total,
                               fake_perf_reset),
        cmocka_unit_test_setup(an_uncore_event_that_the_kernel_moved_is_not_counted_twice,
                               fake_perf_reset),
        cmocka_unit_test_setup(
            an_uncore_event_that_the_kernel_switched_on_during_a_pause_is_stopped, fake_perf_reset),
        cmocka_unit_test_setup(a_pause_in_the_middle_of_opening_leaves_nothing_running,
                               fake_perf_reset),
        cmocka_unit_test_setup(a_pinned_event_that_lost_its_counter_is_starved_and_opened_again,
                               fake_perf_reset),
        cmocka_unit_test_setup(starvation_names_the_watchdog_where_it_is_on, fake_perf_reset),
        cmocka_unit_test_setup(a_gauge_may_fall_and_minus_one_is_no_value, fake_perf_reset),
        cmocka_unit_test_setup(an_event_gets_all_its_descriptors_or_none, fake_perf_reset),
        cmocka_unit_test_setup(
            an_event_that_opens_on_some_cpus_names_the_others_and_joins_no_partial_sum,
            fake_perf_reset),
        cmocka_unit_test_setup(a_sum_scales_its_members_wherever_its_section_stands,
                               fake_perf_reset),
        cmocka_unit_test_setup(perf_scale_finds_the_sysfs_twin_of_an_event_spelled_another_way,
                               fake_perf_reset),
        cmocka_unit_test_setup(a_sum_goes_on_rising_when_its_member_wraps, fake_perf_reset),
        cmocka_unit_test_setup(the_first_alternative_whose_members_all_open_is_used,
                               fake_perf_reset),
        cmocka_unit_test_setup(a_sum_that_changes_members_does_not_jump, fake_perf_reset),
        cmocka_unit_test_setup(a_sum_with_no_usable_alternative_says_why, fake_perf_reset),
        cmocka_unit_test_setup(a_bare_integer_on_a_member_is_a_cpu_and_gets_advice,
                               fake_perf_reset),
        cmocka_unit_test_setup(alternatives_may_be_written_as_stock_allows, fake_perf_reset),
        cmocka_unit_test_setup(a_derived_name_must_be_free, fake_perf_reset),
        cmocka_unit_test_setup(a_changed_event_has_no_value_until_it_is_reopened, fake_perf_reset),
        cmocka_unit_test_setup(a_group_that_its_cpu_dissolved_keeps_each_last_count,
                               fake_perf_reset),
        cmocka_unit_test_setup(a_task_is_one_instance_and_its_group_is_scaled_as_one,
                               fake_perf_reset),
        cmocka_unit_test_setup(a_sum_that_changes_members_counts_no_interval_twice_at_any_slice,
                               fake_perf_reset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
