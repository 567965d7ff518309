// SPDX-License-Identifier: GPL-2.0-or-later
/* Formulas as they are planned and counted, and the vendor's names. The tables here are made up. */
#include "harness.h"

#include <math.h>
#include <stdio.h>

#include "engine/snapshots.h"
#include "fake_perf.h"
#include "plan/counters.h"

enum {
    FAULTS = PERF_COUNT_SW_PAGE_FAULTS,
    SWITCHES = PERF_COUNT_SW_CONTEXT_SWITCHES,

    CPU_SCOPES = 1 << SCOPE_CPU | 1 << SCOPE_PACKAGE | 1 << SCOPE_HOST,
    UNCORE_SCOPES = 1 << SCOPE_PACKAGE | 1 << SCOPE_HOST,
};

static int start_clock(void **state)
{
    fake_perf_reset(state);
    fake_perf.now = SECOND;
    return 0;
}

static const struct table_entry made_up_events[] = {
    {"loads.miss", "", "event=0xd1,umask=0x20", .description = "Loads that missed"},
    {"loads.all", "", "event=0xd0,umask=0x81"},
    {"only.first", "", "event=0x91", .constraint = "0"},
    {"also.first", "", "event=0x92", .constraint = "0"},
    {"too.wide", "", "event=0x1d1"},
    {"cycles", "", "event=0x99"},
    {"box.reads", "imc", "event=5,umask=0xcf", "64Bytes"},
    {"link.flits", "upi", "event=2"},
    {"both.kinds", "cpu_core", "event=0x11"},
    {"both.kinds", "cpu_atom", "event=0x22"},
    {"pm_chip", "hv_24x7", "domain=1"},
};

static const struct table_entry made_up_metrics[] = {
    {"miss_rate", "", "LOADS.MISS / LOADS.ALL", "100%", .groups = "Memory;Other"},
    {"hit_rate", "", "1 - miss_rate", "100%", .groups = "Memory"},
    {"retiring", "", "loads.all / duration_time", .groups = "Other"},
    {"apart", "", "loads.miss / loads.all", .constraint = "NO_GROUP_EVENTS"},
    {"bandwidth", "", "box.reads * 64 / source_count(box.reads) / duration_time"},
    {"per_socket", "", "loads.all / #num_packages"},
    {"latency", "", "loads.miss:R * 2"},
    {"broken", "", "loads.miss +"},
    {"loop", "", "pool"},
    {"pool", "", "loop"},
    {"kind", "cpu_core", "both.kinds / cycles"},
    {"kind", "cpu_atom", "both.kinds / cycles"},
    {"each_chip", "", "hv_24x7@pm_chip\\,chip\\=?@ * 2"},
};

/* A file that names the made-up tables for that machine in its last two lines. */
static struct scene *with_tables(const char *machine, const char *text)
{
    SCENE(bare, machine, "");
    struct cpu_id id = cpu_id_of_host(bare->host);
    AUTO(tables_clear) struct tables tables = {id.model, "a test"};
    AUTO_FREE char *whole =
        xasprintf("%s\n[options]\ntables=%s/made-up/tables\n", text, getenv("MACHINES"));
    AUTO_FREE char *bytes = NULL;

    ARRAY_FOREACH (event, made_up_events, ARRAY_SIZE(made_up_events))
        tables_add(&tables, TABLE_EVENT, *event);
    ARRAY_FOREACH (metric, made_up_metrics, ARRAY_SIZE(made_up_metrics))
        tables_add(&tables, TABLE_METRIC, *metric);
    bytes = tables_format(&tables);
    put("made-up", "tables", bytes);
    return scene_new(machine, whole);
}

#define TABLE_SCENE(name, machine, text)                                                           \
    AUTO(scene_free) struct scene *name = with_tables(machine, text)

static const struct plan_formula *formula_named(const struct scene *scene, const char *name)
{
    ARRAY_FOREACH (formula, scene->plan->formulas, scene->plan->n_formulas)
        if (strcmp((*formula)->name, name) == 0)
            return *formula;
    fail_msg("no formula %s\n", name);
    abort();
}

/* `expected` has each operand by its event's name alone. */
static void assert_text(const struct scene *scene, const char *name, const char *expected)
{
    const struct plan_formula *formula = formula_named(scene, name);
    AUTO_FREE char *text = NULL;
    const char *const noise[] = {"perfevent.", "hwcounters.", ".value"};

    assert_string_equal(formula->verdict == PLAN_COUNT ? "" : formula->reason, "");
    text = formula_format(&formula->formula);
    ARRAY_FOREACH (part, noise, ARRAY_SIZE(noise))
        for (char *at; (at = strstr(text, *part));)
            memmove(at, at + strlen(*part), strlen(at + strlen(*part)) + 1);
    assert_string_equal(text, expected);
}

static void assert_groups(const struct scene *scene, const char *expected)
{
    AUTO_FREE char *keys = xstrdup("");

    ARRAY_FOREACH (group, scene->plan->events.groups, scene->plan->events.n_groups)
        text_append(&keys, "", "{%s}", (*group)->key);
    assert_string_equal(keys, expected);
}

static uint64_t config_of(const struct scene *scene, const char *name)
{
    assert_int_equal(planned(scene, name)->verdict, PLAN_COUNT);
    return planned(scene, name)->encoding.attr.fields.config;
}

TEST(a_vendors_name_works_wherever_an_event_is_spelled)
{
    TABLE_SCENE(
        scene, "sapphire",
        "[dynamic]\nLoads.Miss\nloads.miss:u\ncpu.loads.all\ncpu/loads.all,umask=1/ name=own\n"
        "{slots,only.first}\nbox.reads\nimc/box.reads,umask=1/ name=box\ncycles\n"
        "[bytes:derived]\nbox.reads perf_scale\n");

    assert_int_equal(config_of(scene, "Loads.Miss"), 0x20d1);
    assert_holds(planned(scene, "Loads.Miss")->encoding.description, "Loads that missed");
    assert_true(planned(scene, "loads.miss_u")->encoding.attr.fields.exclude_kernel);
    assert_int_equal(config_of(scene, "cpu.loads.all"), 0x81d0);
    assert_int_equal(config_of(scene, "own"), 0x01d0);
    assert_int_equal(planned(scene, "only.first")->group->n_members, 2);
    assert_int_equal(config_of(scene, "uncore_imc_10.box.reads"), 0xcf05);
    assert_int_equal(config_of(scene, "box.uncore_imc_1"), 0x0105);
    assert_int_equal(planned(scene, "cycles")->encoding.attr.fields.type, PERF_TYPE_HARDWARE);
    assert_int_equal(scene->plan->derived[0]->alternatives->n_members, 3);
    assert_true(scene->plan->derived[0]->alternatives->members[2].scale == 64);
}

TEST(a_hybrid_name_counts_on_each_kind_of_core_in_its_own_way)
{
    TABLE_SCENE(scene, "alderlake", "[dynamic]\nboth.kinds\n[formulas]\nkind\n");

    assert_int_equal(config_of(scene, "cpu_core.both.kinds"), 0x11);
    assert_int_equal(config_of(scene, "cpu_atom.both.kinds"), 0x22);
    assert_cpus(&planned(scene, "cpu_atom.both.kinds")->group->cpus, "4-7");
    assert_text(scene, "cpu_atom.kind", "cpu_atom.both.kinds_2 / cpu_atom.cycles");
    assert_text(scene, "cpu_core.kind", "cpu_core.both.kinds_2 / cpu_core.cycles");
}

TEST(a_name_that_cannot_count_has_a_reason)
{
    TABLE_SCENE(scene, "sapphire", "[dynamic]\nloads.mis\nlink.flits\ntoo.wide\n");
    SCENE(without, "sapphire", "[dynamic]\nsome_event\nfaults\n[options]\ntables=/nonexistent");
    SCENE(foreign, "zen", "[options]\ntables=/dev/null\n[dynamic]\nloads.miss\nfaults\n");

    assert_said(&scene->diags, DIAG_UNAVAILABLE, 2, "the nearest spelling is loads.miss");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 3, "no PMU on this host matches 'upi'");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 4, "event=0x1d1 does not fit");
    assert_said(&without->diags, DIAG_UNAVAILABLE, 2, "run 'pcp perfevent tables'");
    assert_said(&foreign->diags, DIAG_UNAVAILABLE, 4,
                "in /dev/null are not used: it is not a file of tables");
    assert_int_equal(planned(foreign, "faults")->verdict, PLAN_COUNT);
}

TEST(a_vendors_metric_has_its_scale_its_scopes_and_a_name_apart_from_ours)
{
    TABLE_SCENE(
        scene, "sapphire",
        "[formulas]\nmemory\nOther\nretiring\nbandwidth\nper_socket\nmine = hit_rate * 2\n");

    assert_text(scene, "miss_rate", "loads.miss / loads.all * 100");
    assert_text(scene, "hit_rate", "(1 - loads.miss / loads.all) * 100");
    assert_text(scene, "mine", "(1 - loads.miss / loads.all) * 2");
    assert_string_equal(formula_named(scene, "hit_rate")->unit, "%");
    assert_text(scene, "vendor.retiring", "loads.all / duration_time");
    assert_holds(formula_named(scene, "retiring")->description, "useful work");
    assert_text(
        scene, "bandwidth",
        "(uncore_imc_0.box.reads + uncore_imc_1.box.reads + uncore_imc_10.box.reads) * 64 / 3 / "
        "duration_time");
    assert_int_equal(formula_named(scene, "miss_rate")->scopes, CPU_SCOPES);
    assert_int_equal(formula_named(scene, "bandwidth")->scopes, UNCORE_SCOPES);
    assert_int_equal(formula_named(scene, "per_socket")->scopes, 1 << SCOPE_HOST);
}

TEST(a_power_metric_gives_one_formula_for_each_chip)
{
    put("power", "sys/bus/event_source/devices/hv_24x7/interface/sockets", "2");
    TABLE_SCENE(scene, "power", "[formulas]\neach_chip\n");

    assert_text(scene, "each_chip_1", "hv_24x7_pm_chip_chip_1_ * 2");
    assert_int_equal(config_of(scene, "hv_24x7_pm_chip_chip_0_"), 0x00001);
    assert_int_equal(config_of(scene, "hv_24x7_pm_chip_chip_1_"), 0x10001);
}

TEST(a_fault_has_its_line_column_and_nearest_name_and_costs_only_itself)
{
    TABLE_SCENE(scene, "sapphire",
                "[formulas]\n"
                "a = cs +\n"
                "  b = 2 * c\n"
                "c = b + 1\n"
                "d = cs / loads.mis\n"
                "e = a * 2\n"
                "hit_rat\nlatency\nbroken\nloop\n"
                "good = cs / duration_time  # fine\n"
                "good = 1\n"
                "f = page-faults\n"
                "my-name = 1\n"
                "g = cs / (2 - 2)\n"
                "x.interval = 1\n");

    assert_said(&scene->diags, DIAG_ERROR, 2, "a: column 9: the formula ends");
    assert_said(&scene->diags, DIAG_ERROR, 3,
                "b: column 11: c: b: it is defined in terms of itself");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 5, "d: column 10: loads.mis: ");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 5, "the nearest name is loads.miss");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 6, "a: its definition on line 2 has an error");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 7, "the nearest is hit_rate");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 8, "it is a latency");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 9, "the formula ends");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 10, "in terms of itself");
    assert_said(&scene->diags, DIAG_ERROR, 12, "good is defined on line 11 already");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 13, "is written \\-");
    assert_said(&scene->diags, DIAG_ERROR, 14, "would be a subtraction");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 15, "it divides by zero");
    assert_said(&scene->diags, DIAG_ERROR, 16, "could hide another");
    assert_int_equal(formula_named(scene, "b")->verdict, PLAN_INVALID);
    assert_text(scene, "good", "cs / duration_time");
    assert_groups(scene, "{cs}");
}

TEST(formulas_that_double_at_each_step_meet_a_limit_at_once)
{
    AUTO_FREE char *text = xstrdup("[formulas]\nf0 = cs\nchain0 = cs");

    for (int i = 1; i <= 40; i++)
        text_append(&text, "\n", "f%d = f%d + f%d\nchain%d = chain%d", i, i - 1, i - 1, i, i - 1);
    for (int i = 0; i < PLAN_MAX_FORMULAS; i++)
        text_append(&text, "\n", "more%d = 1", i);
    SCENE(scene, "sapphire", text);

    assert_int_equal(formula_named(scene, "f10")->verdict, PLAN_COUNT);
    assert_holds(formula_named(scene, "f20")->reason, "past the limit of 1 MiB");
    assert_text(scene, "chain31", "cs");
    assert_holds(formula_named(scene, "chain32")->reason, "more deeply than the limit of 32");
    assert_said(&scene->diags, DIAG_ERROR, 1002, "past the limit of 1000");
}

TEST(a_word_is_a_formula_a_derived_event_a_configured_name_or_any_spelling)
{
    SCENE(scene, "sapphire",
          "[dynamic]\nsoftware.page-faults\ncs name=ipc2\nuncore_imc_*.cas_count_read name=rd\n"
          "[twice:derived]\nipc2 2.0\n[formulas]\n"
          "a = twice + ipc2 + faults + ipc + joules\nb = rd / minor\\-faults:u\n"
          "c = perfevent.hwcounters.ipc2.value / perfevent.derived.twice.value\n"
          "d = nonesuch if has_event(nonesuch) else cpu@event=0x3c@\n");

    assert_text(
        scene, "a",
        "derived.twice + ipc2 + software.page_faults + derived.instructions / derived.cycles + "
        "derived.joules");
    assert_text(scene, "b",
                "(rd.uncore_imc_0 + rd.uncore_imc_1 + rd.uncore_imc_10) / minor_faults_u");
    assert_text(scene, "c", "ipc2 / derived.twice");
    assert_text(scene, "d", "cpu_event_0x3c_");
}

TEST(the_always_present_formulas_open_nothing)
{
    SCENE(scene, "sapphire", "[formulas]\nipc\n");

    assert_int_equal(scene->plan->n_formulas, 7);
    assert_groups(scene, "");
    assert_int_equal(formula_named(scene, "watts")->scopes, UNCORE_SCOPES);
    assert_int_equal(formula_named(scene, "ghz")->scopes, CPU_SCOPES | 1 << SCOPE_CGROUP);
}

TEST(topdown_takes_no_general_counter_on_intel_and_shares_the_files_group)
{
    SCENE(alone, "sapphire", "[formulas]\ntopdown\n");
    SCENE(shared, "sapphire",
          "[dynamic]\n{slots,topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound}\n"
          "[formulas]\ntopdown\n");
    SCENE(older, "xeon", "[formulas]\ntopdown\n");

    assert_groups(alone,
                  "{slots topdown_fe_bound topdown_bad_spec topdown_retiring topdown_be_bound}");
    assert_int_equal(shared->plan->events.count, 5);
    assert_int_equal(formula_named(shared, "retiring")->verdict, PLAN_COUNT);
    assert_holds(formula_named(older, "retiring")->reason,
                 "topdown needs an Intel CPU from Ice Lake");
}

/* The first pool's multiplexing, and the duty of the event's group. */
static enum multiplexing share_out(const struct scene *scene, const char *name, double *ret_duty)
{
    const struct plan_events *events = &scene->plan->events;
    AUTO_FREE struct claim *claims = xcalloc(events->n_groups, sizeof(*claims));
    AUTO_FREE struct pool *pools = NULL;

    for (size_t i = 0; i < events->n_groups; i++)
        claims[i] = (struct claim){events->groups[i], events->groups[i]->cpus};
    pools = counters_share_out(scene->plan, claims, events->n_groups).items;
    ARRAY_FOREACH (claim, claims, events->n_groups)
        if (claim->group == planned(scene, name)->group)
            *ret_duty = claim->duty;
    return pools->multiplexing;
}

static void assert_share(const struct scene *scene, const char *name,
                         enum multiplexing multiplexing, double duty)
{
    double found = NAN;

    assert_int_equal(share_out(scene, name, &found), multiplexing);
    assert_true(found == duty);
}

#define EVENTS_1_TO_5 "a = r01 / r02\nb = r04 / r02\nc = (r05 + r06) / r02\n"

TEST(groups_fit_beside_the_watchdog_and_each_has_its_own_denominator)
{
    SCENE(scene, "zen", "[formulas]\n" EVENTS_1_TO_5 "d = r07 / r02\ne = r02 / r01\n");
    SCENE(pinned, "zen", "[dynamic]\nr08:D\n[formulas]\n" EVENTS_1_TO_5);
    SCENE(large, "zen", "[formulas]\nf = r01 + r02 + r04 + r05 + r06 + r07 + cs\n");
    SCENE(flops, "zen", "[formulas]\nf = r03 + r01 + r02 + r04 + r05\n");

    assert_groups(scene, "{r01 r02 r04 r05 r06}{r07 r02_2}");
    assert_text(scene, "d", "r07 / r02_2");
    assert_share(scene, "r07", MULTIPLEXED_YES, 0.5);
    assert_groups(pinned, "{r08_D}{r01 r02 r04}{r05 r06 r02_2}");
    assert_groups(large, "{r01 r02 r04 r05 r06}{r07}{cs}");
    assert_groups(flops, "{r03 r01 r02 r04}{r05}");
}

TEST(groups_keep_to_the_vendors_constraints)
{
    TABLE_SCENE(scene, "sapphire", "[formulas]\napart\nfirsts = only.first / also.first\n");

    assert_groups(scene, "{loads.miss}{loads.all}{only.first}{also.first}");
    assert_share(scene, "loads.all", MULTIPLEXED_MAYBE, 0.75);
}

TEST(the_files_events_are_shared_unless_they_take_turns)
{
    SCENE(roomy, "zen", "[dynamic]\nr01\nr02\n[formulas]\na = r01 / r02\n");
    SCENE(crowded, "zen",
          "[dynamic]\nr01\nr02\nr04\nr05\nr06\nr07\n[formulas]\na = r01 / r02\nb = r04\n");

    assert_groups(roomy, "{r01}{r02}");
    assert_text(crowded, "a", "r01_2 / r02_2");
    assert_text(crowded, "b", "r04");
}

static int refuse_three(const union perf_attr *attrs, size_t count, int cpu)
{
    (void) attrs, (void) cpu;
    return count > 3 ? -EINVAL : 0;
}

static int accept_all(const union perf_attr *attrs, size_t count, int cpu)
{
    (void) attrs, (void) count, (void) cpu;
    return 0;
}

static struct scene *probed_zen(const char *text, probe_fn *probe)
{
    struct scene *scene = scene_new("zen", "");
    struct config *config = config_parse("", text, strlen(text), &scene->diags);

    plan_free(scene->plan);
    scene->plan =
        plan_build(config, scene->host, &(struct plan_options){.probe = probe}, &scene->diags);
    config_free(config);
    return scene;
}

TEST(the_kernel_has_the_last_word_on_a_group)
{
    AUTO(scene_free) struct scene *scene = probed_zen("[formulas]\n" EVENTS_1_TO_5, refuse_three);

    assert_groups(scene, "{r01 r02}{r04 r02_2}{r05 r06}");
}

TEST(a_duty_is_below_1_only_where_events_are_multiplexed)
{
    const char four[] = "[dynamic]\nr01\nr02\nr04\nr05\n";
    const char with_flops[] = "[dynamic]\nr01\nr02\nr04\nr05\nr03\n";
    SCENE(roomy, "zen", four);
    SCENE(crowded, "zen", with_flops);
    SCENE(one_cpu, "zen", "[dynamic]\nr01\nr02\nr04\nr05:D\nr03 7\n");
    SCENE(uncore, "zen", "[dynamic]\n{amd_df/event=1/,amd_df/event=2/}\n");
    AUTO(scene_free) struct scene *fewer_counters = probed_zen(four, refuse_three);
    AUTO(scene_free) struct scene *more_counters = probed_zen(with_flops, accept_all);

    assert_share(roomy, "r01", MULTIPLEXED_NO, 1);
    assert_share(crowded, "r01", MULTIPLEXED_YES, 0.8);
    assert_share(one_cpu, "r01", MULTIPLEXED_YES, 0.75);
    assert_share(one_cpu, "r05_D", MULTIPLEXED_YES, 1);
    assert_share(uncore, "amd_df_event_1_", MULTIPLEXED_NO, 1);
    assert_share(fewer_counters, "r01", MULTIPLEXED_YES, 0.5);
    assert_share(more_counters, "r01", MULTIPLEXED_NO, 1);
}

#define RATIO "[formulas]\nratio = faults / cs\nrate = faults / duration_time\n"

static double fetch_formula(struct engine *engine, enum scope scope, const char *name, int client,
                            int instance)
{
    struct series *series = engine_find(engine, scope, SERIES_FORMULA, name);
    double value;

    series_want(series);
    engine_read(engine);
    engine_evaluate(engine, series, client);
    return series_value(series, instance, &value) ? value : NO_VALUE;
}

/* Both CPUs make 10 switches. The second makes 100 faults. */
static void pass(uint64_t milliseconds, uint64_t faults, unsigned percent)
{
    fake_run(FAULTS, 0, faults, milliseconds, percent);
    fake_counter(FAULTS, 0)->is_frozen = false;
    fake_run(FAULTS, 1, 100, milliseconds, 100);
    fake_run(SWITCHES, 0, 10, milliseconds, 100);
    fake_run(SWITCHES, 1, 10, milliseconds, 100);
    fake_perf.now += milliseconds * MILLISECOND;
}

#define assert_about(value, expected) assert_float_equal((float) (value), (float) (expected), 1e-4F)

TEST(each_client_has_its_own_interval_and_a_new_one_the_latest_second)
{
    SCENE(scene, make_small_machine(), RATIO);
    ENGINE(engine);
    double seconds = 0;

    apply(engine, scene);
    pass(500, 10, 100);
    assert_about(fetch_formula(engine, SCOPE_CPU, "rate", 1, 0), 20);
    for (int i = 0; i < 30; i++) {
        pass(100, i < 10 ? 100 : 400, 100);
        assert_about(fetch_formula(engine, SCOPE_CPU, "rate", 2, 0), i == 0   ? 110 / 0.6
                                                                     : i < 10 ? 1000
                                                                              : 4000);
    }
    assert_about(fetch_formula(engine, SCOPE_CPU, "rate", 3, 0), 4000);
    engine_interval(engine, engine_find(engine, SCOPE_HOST, SERIES_FORMULA, "rate"), 3, &seconds);
    assert_true(seconds >= 1 && seconds < 2.1);
    assert_about(fetch_formula(engine, SCOPE_CPU, "rate", 1, 0), 3000);
    engine_interval(engine, engine_find(engine, SCOPE_HOST, SERIES_FORMULA, "rate"), 1, &seconds);
    assert_about(seconds, 3);
}

TEST(snapshots_are_freed_as_their_clients_go)
{
    struct snapshots snapshots = {0};

    for (int i = 0; i < 1000; i++)
        snapshots_add(&snapshots,
                      (struct snapshot){(uint64_t) i * 10 * MILLISECOND, 0, i, xstrdup("")});
    assert_non_null(snapshots_find(&snapshots, 0));
    assert_non_null(snapshots_find(&snapshots, 999));
    for (int i = 0; i < 1000; i++)
        snapshots_release(&snapshots, i);
    assert_true(snapshots.count <= 3);
    for (int i = 1000; i < 2000; i++)
        snapshots_add(&snapshots,
                      (struct snapshot){(uint64_t) i * 10 * MILLISECOND, 0, 5000, xstrdup("")});
    assert_true(snapshots.count <= 3);
    snapshots_clear(&snapshots);
}

TEST(counts_are_summed_over_the_scope_and_scaled_over_the_clients_interval)
{
    SCENE(scene, make_small_machine(), RATIO);
    ENGINE(engine);

    apply(engine, scene);
    pass(1000, 50, 25);
    assert_about(fetch_formula(engine, SCOPE_CPU, "ratio", 1, 0), 20);
    assert_about(fetch_formula(engine, SCOPE_HOST, "ratio", 1, 0), 15);
    pass(20, 1, 50); /* Too short for the totals to be scaled. */
    assert_about(fetch_formula(engine, SCOPE_CPU, "ratio", 1, 0), 0.2);
}

TEST(an_idle_starved_or_paused_cpu_has_no_value_and_the_others_keep_theirs)
{
    SCENE(scene, make_small_machine(), RATIO);
    ENGINE(engine);

    apply(engine, scene);
    fake_perf.now += SECOND;
    assert_about(fetch_formula(engine, SCOPE_CPU, "ratio", 1, 0), NO_VALUE);
    pass(500, 0, 0);
    assert_about(fetch_formula(engine, SCOPE_CPU, "ratio", 1, 0), NO_VALUE);
    assert_about(fetch_formula(engine, SCOPE_CPU, "ratio", 2, 1), 10);
    assert_about(fetch_formula(engine, SCOPE_HOST, "ratio", 1, 0), NO_VALUE);
    pass(1000, 30, 100);
    assert_about(fetch_formula(engine, SCOPE_CPU, "ratio", 1, 0), 3);
    assert_about(fetch_formula(engine, SCOPE_HOST, "ratio", 1, 0), 6.5);

    pass(1000, 30, 100);
    while (!engine_pause(engine, &CPUSET_OF(0), 0))
        ;
    set_paused(engine, false);
    pass(1000, 30, 100);
    assert_about(fetch_formula(engine, SCOPE_CPU, "ratio", 1, 0), NO_VALUE);
    assert_about(fetch_formula(engine, SCOPE_CPU, "ratio", 2, 1), 10);
    assert_about(fetch_formula(engine, SCOPE_HOST, "ratio", 1, 0), NO_VALUE);
    pass(1000, 40, 100);
    assert_about(fetch_formula(engine, SCOPE_HOST, "ratio", 1, 0), 7);
}

TEST(an_interval_goes_on_through_a_reload_but_not_past_a_cpu_that_has_gone)
{
    const char *machine = make_small_machine();
    SCENE(first, machine, RATIO);
    SCENE(second, machine, "[dynamic]\nminor-faults\n" RATIO);
    SCENE(third, machine, "[options]\nskip_cpus=1\n" RATIO);
    SCENE(last, machine, "");
    ENGINE(engine);

    apply(engine, first);
    pass(1000, 100, 100);
    apply(engine, second);
    pass(1000, 500, 100);
    assert_about(fetch_formula(engine, SCOPE_HOST, "rate", 1, 0), 400);
    pass(1000, 100, 100);
    apply(engine, third);
    fake_run(FAULTS, 0, 70, 1000, 100);
    fake_perf.now += SECOND;
    assert_about(fetch_formula(engine, SCOPE_HOST, "rate", 1, 0), 70);
    apply(engine, last);
    assert_about(fetch_formula(engine, SCOPE_HOST, "rate", 1, 0), NO_VALUE);
}

TEST(an_operand_on_only_some_cpus_gives_the_host_no_value)
{
    SCENE(scene, make_small_machine(), "[dynamic]\nfaults 0\ncs\n" RATIO);
    ENGINE(engine);

    apply(engine, scene);
    fake_run(FAULTS, 0, 70, 1000, 100);
    fake_perf.now += SECOND;
    assert_about(fetch_formula(engine, SCOPE_CPU, "rate", 1, 0), 70);
    assert_about(fetch_formula(engine, SCOPE_CPU, "rate", 2, 1), NO_VALUE);
    assert_about(fetch_formula(engine, SCOPE_HOST, "rate", 1, 0), NO_VALUE);
    assert_holds(engine_find(engine, SCOPE_HOST, SERIES_FORMULA, "rate")->why_unusable,
                 "does not cover CPU 1");
}

TEST(on_a_hybrid_cpu_each_kind_of_core_adds_its_own_event)
{
    SCENE(scene, "alderlake", "[formulas]\nr = topdown\\-retiring / cycles\n");
    ENGINE(engine);

    apply(engine, scene);
    assert_groups(scene, "{cpu_atom.topdown_retiring cpu_atom.cycles}"
                         "{cpu_core.slots cpu_core.topdown_retiring cpu_core.cycles}");
    for (int cpu = 0; cpu < 8; cpu++) {
        fake_run(cpu < 4 ? 0x8000 : 0xc2, cpu, cpu < 4 ? 300 : 100, 1000, 100);
        fake_run(PERF_COUNT_HW_CPU_CYCLES, cpu, 100, 1000, 100);
    }
    fake_perf.now += SECOND;
    assert_about(fetch_formula(engine, SCOPE_CPU, "r", 1, 0), 3);
    assert_about(fetch_formula(engine, SCOPE_CPU, "r", 2, 7), 1);
    assert_about(fetch_formula(engine, SCOPE_HOST, "r", 1, 0), 2);
}

TEST(one_kind_of_cores_count_is_never_set_against_both_kinds)
{
    SCENE(scene, "alderlake",
          "[formulas]\nmixed = cpu_core@event=0xd1@ / cycles\n"
          "alike = cpu_core@event=0xd1@ / cpu_core@event=0x3c@\n");

    assert_said(&scene->diags, DIAG_UNAVAILABLE, 2, "one kind of core; take every operand");
    assert_int_equal(formula_named(scene, "alike")->scopes, CPU_SCOPES);
    assert_said(&scene->diags, DIAG_WARNING, 3, "the totals leave out the other kind");
}

TEST(uncore_counts_are_not_set_against_some_of_the_cpus)
{
    SCENE(scene, "sapphire",
          "[options]\nskip_cpus=1\n[formulas]\nmixed = cas_count_read / cs\n"
          "alone = cas_count_read / duration_time\n");

    assert_said(&scene->diags, DIAG_UNAVAILABLE, 4, "include the CPUs in skip_cpus");
    assert_int_equal(formula_named(scene, "alone")->verdict, PLAN_COUNT);
}

TEST(a_count_of_pmus_that_is_not_each_instances_is_for_the_host_alone)
{
    SCENE(hybrid, "alderlake", "[formulas]\nmean = cycles / source_count(cycles)\n");
    SCENE(even, "sapphire", "[formulas]\nmean = cas_count_read / source_count(cas_count_read)\n");

    assert_int_equal(formula_named(hybrid, "mean")->scopes, 1 << SCOPE_HOST);
    assert_int_equal(formula_named(even, "mean")->scopes, UNCORE_SCOPES);
}

TEST(a_modifier_for_guests_is_kept)
{
    SCENE(scene, "zen", "[dynamic]\nr01:GH\n[formulas]\nshare = r01:H / r01:GH\n");

    assert_text(scene, "share", "r01_H / r01_GH");
}

TEST(the_corrections_hold_for_the_whole_file)
{
    SCENE(plain, "sapphire", "[formulas]\ntopdown\nown = frontend_bound\n");
    SCENE(both, "sapphire", "[formulas]\ntopdown\nown = frontend_bound\ntopdown_corrected\n");
    size_t n_plain = formula_named(plain, "frontend_bound")->n_operands;

    assert_int_equal(formula_named(both, "frontend_bound")->n_operands, n_plain + 2);
    assert_int_equal(formula_named(both, "own")->n_operands, n_plain + 2);
}

TEST(a_vendors_metric_can_be_named_in_a_formula_unless_it_is_for_each_chip)
{
    TABLE_SCENE(scene, "sapphire",
                "[formulas]\na = vendor.retiring\nb = each_chip\nc = loads-all\n");

    assert_text(scene, "a", "loads.all / duration_time");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 3, "a value for each chip");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 4, "is written \\-");
}

TEST(an_interval_has_no_value_if_a_part_of_it_was_starved)
{
    SCENE(scene, make_small_machine(), RATIO);
    ENGINE(engine);

    apply(engine, scene);
    pass(1000, 100, 100);
    assert_about(fetch_formula(engine, SCOPE_CPU, "rate", 1, 0), 100);
    for (int second = 0; second < 60; second++) {
        pass(1000, second < 57 ? 0 : 7, second < 57 ? 0 : 100);
        fetch_formula(engine, SCOPE_CPU, "rate", 2, 0);
    }
    assert_about(fetch_formula(engine, SCOPE_CPU, "rate", 1, 0), NO_VALUE);
    pass(1000, 7, 100);
    assert_about(fetch_formula(engine, SCOPE_CPU, "rate", 1, 0), 7);
}

TEST(jobs_get_a_formulas_events_up_to_their_limit)
{
    AUTO_FREE char *text =
        xstrdup("[cgroup]\n/job*\n[formulas]\nuncore = 1 / #num_cpus_online * cs");

    for (int i = 1; i <= 33; i++)
        text_append(&text, "\n", "f%d = r%x", i, 0x100 + i);
    SCENE(scene, make_small_machine(), text);

    assert_int_equal(scene->plan->cgroup_events.count, 32);
    assert_int_equal(formula_named(scene, "f32")->scopes, CPU_SCOPES | 1 << SCOPE_CGROUP);
    assert_int_equal(formula_named(scene, "f33")->scopes, CPU_SCOPES);
    assert_said(&scene->diags, DIAG_WARNING, 37, "it is not served for cgroups");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_vendors_name_works_wherever_an_event_is_spelled, start_clock),
        cmocka_unit_test_setup(a_hybrid_name_counts_on_each_kind_of_core_in_its_own_way,
                               start_clock),
        cmocka_unit_test_setup(a_name_that_cannot_count_has_a_reason, start_clock),
        cmocka_unit_test_setup(a_vendors_metric_has_its_scale_its_scopes_and_a_name_apart_from_ours,
                               start_clock),
        cmocka_unit_test_setup(a_power_metric_gives_one_formula_for_each_chip, start_clock),
        cmocka_unit_test_setup(a_fault_has_its_line_column_and_nearest_name_and_costs_only_itself,
                               start_clock),
        cmocka_unit_test_setup(formulas_that_double_at_each_step_meet_a_limit_at_once, start_clock),
        cmocka_unit_test_setup(
            a_word_is_a_formula_a_derived_event_a_configured_name_or_any_spelling, start_clock),
        cmocka_unit_test_setup(the_always_present_formulas_open_nothing, start_clock),
        cmocka_unit_test_setup(topdown_takes_no_general_counter_on_intel_and_shares_the_files_group,
                               start_clock),
        cmocka_unit_test_setup(groups_fit_beside_the_watchdog_and_each_has_its_own_denominator,
                               start_clock),
        cmocka_unit_test_setup(groups_keep_to_the_vendors_constraints, start_clock),
        cmocka_unit_test_setup(the_files_events_are_shared_unless_they_take_turns, start_clock),
        cmocka_unit_test_setup(the_kernel_has_the_last_word_on_a_group, start_clock),
        cmocka_unit_test_setup(a_duty_is_below_1_only_where_events_are_multiplexed, start_clock),
        cmocka_unit_test_setup(each_client_has_its_own_interval_and_a_new_one_the_latest_second,
                               start_clock),
        cmocka_unit_test_setup(snapshots_are_freed_as_their_clients_go, start_clock),
        cmocka_unit_test_setup(
            counts_are_summed_over_the_scope_and_scaled_over_the_clients_interval, start_clock),
        cmocka_unit_test_setup(
            an_idle_starved_or_paused_cpu_has_no_value_and_the_others_keep_theirs, start_clock),
        cmocka_unit_test_setup(
            an_interval_goes_on_through_a_reload_but_not_past_a_cpu_that_has_gone, start_clock),
        cmocka_unit_test_setup(an_operand_on_only_some_cpus_gives_the_host_no_value, start_clock),
        cmocka_unit_test_setup(on_a_hybrid_cpu_each_kind_of_core_adds_its_own_event, start_clock),
        cmocka_unit_test_setup(one_kind_of_cores_count_is_never_set_against_both_kinds,
                               start_clock),
        cmocka_unit_test_setup(uncore_counts_are_not_set_against_some_of_the_cpus, start_clock),
        cmocka_unit_test_setup(a_count_of_pmus_that_is_not_each_instances_is_for_the_host_alone,
                               start_clock),
        cmocka_unit_test_setup(a_modifier_for_guests_is_kept, start_clock),
        cmocka_unit_test_setup(the_corrections_hold_for_the_whole_file, start_clock),
        cmocka_unit_test_setup(
            a_vendors_metric_can_be_named_in_a_formula_unless_it_is_for_each_chip, start_clock),
        cmocka_unit_test_setup(an_interval_has_no_value_if_a_part_of_it_was_starved, start_clock),
        cmocka_unit_test_setup(jobs_get_a_formulas_events_up_to_their_limit, start_clock),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
