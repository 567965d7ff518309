// SPDX-License-Identifier: GPL-2.0-or-later
/* What the shipped file takes of each kind of core, and what it leaves to users. */
#include "fake_server.h"
#include "plan/counters.h"

#define SHARES "topdown-retiring topdown-bad-spec topdown-fe-bound topdown-be-bound"
#define XEON "slots " SHARES
#define N1 "cpu_cycles br_mis_pred br_retired br_mis_pred_retired stall_backend"
#define TOPDOWN "backend_bound frontend_bound bad_speculation retiring"

struct core {
    const char *name;
    const char *pmu;
    unsigned family, model; /* 0 unless it is an x86. */
    const char *events;     /* Those that the kernel names. */
    const char *gives[2];   /* Beside IPC, with the watchdog off and on. */
    const char *cpuinfo;
};

static const struct core cores[] = {
    {"Skylake", "cpu", 6, 85, "", {"cache_misses cache_references", "cache_misses"}},
    {"Ice Lake",
     "cpu",
     6,
     106,
     XEON,
     {"cache_misses cache_references " TOPDOWN, "cache_misses " TOPDOWN}},
    {"Sapphire Rapids",
     "cpu",
     6,
     143,
     XEON,
     {"cache_misses cache_references " TOPDOWN, "cache_misses " TOPDOWN}},
    {"Granite Rapids",
     "cpu",
     6,
     173,
     XEON,
     {"cache_misses cache_references " TOPDOWN, "cache_misses " TOPDOWN}},
    {"Sierra Forest",
     "cpu",
     6,
     175,
     SHARES,
     {"cache_misses cache_references " TOPDOWN, "cache_misses " TOPDOWN}},
    {"an unknown Intel", "cpu", 6, 255, "", {"cache_misses cache_references", "cache_misses"}},
    {"Alder Lake",
     "cpu_core",
     6,
     151,
     XEON,
     {"cache_misses cache_references branches branch_misses",
      "cache_misses cache_references branch_misses"}},
    {"Zen 1", "cpu", 23, 1, "", {"cache_misses cache_references", "cache_misses"}},
    {"Zen 2", "cpu", 23, 49, "", {"cache_misses cache_references", "cache_misses"}},
    {"Zen 3", "cpu", 25, 1, "", {"cache_misses cache_references", "cache_misses"}},
    {"Zen 4", "cpu", 25, 17, "", {"backend_bound frontend_bound", "backend_bound"}},
    {"Zen 5", "cpu", 26, 2, "", {"backend_bound frontend_bound", "backend_bound"}},
    {"an unknown AMD", "cpu", 27, 1, "", {"cache_misses cache_references", "cache_misses"}},
    {"Neoverse N1",
     "armv8_pmuv3_0",
     0,
     0,
     N1,
     {"branches branch_misses", "branches branch_misses"}},
    {"Neoverse V2",
     "armv9_neoverse_v2",
     0,
     0,
     N1 " stall_slot",
     {"branches branch_misses", "branches branch_misses"}},
    {"POWER10", "cpu", 0, 0, "", {"", ""}, "revision : 2.0 (pvr 0080 0200)\n"},
    {"an unknown CPU", "other", 0, 0, "", {"", ""}},
};

static const struct core *core_named(const char *name)
{
    const struct core *core = cores;

    while (strcmp(core->name, name) != 0)
        core++;
    return core;
}

static void put_core_pmu(const char *machine, const char *pmu, const char *type, const char *cpus)
{
    put_pmu(machine, pmu, "type", type);
    put_pmu(machine, pmu, "format/event", "config:0-7,32-35");
    put_pmu(machine, pmu, "format/umask", "config:8-15");
    if (strcmp(pmu, "cpu") != 0)
        put_pmu(machine, pmu, "cpus", cpus);
}

static const char *terms_of(const struct core *core, const char *event)
{
    static const char *const known[][3] = {
        {"slots", "event=0,umask=4"},
        {"topdown-retiring", "event=0,umask=0x80", "event=0xc2,umask=2"},
        {"topdown-bad-spec", "event=0,umask=0x81", "event=0x73"},
        {"topdown-fe-bound", "event=0,umask=0x82", "event=0x9c,umask=1"},
        {"topdown-be-bound", "event=0,umask=0x83", "event=0xa4,umask=2"},
        {"br_retired", "event=0x21"},
        {"br_mis_pred_retired", "event=0x22"},
    };

    ARRAY_FOREACH (row, known, ARRAY_SIZE(known))
        if (strcmp((*row)[0], event) == 0)
            return (*row)[(*row)[2] && !strstr(core->events, "slots") ? 2 : 1];
    return "event=0xff";
}

static const char *make_machine(const struct core *core, bool has_watchdog)
{
    const char *machine = make_small_machine();
    AUTO(strings_clear) struct strings events = strings_split(core->events, " ");
    bool is_hybrid = strcmp(core->pmu, "cpu_core") == 0;

    put(machine, "proc/sys/kernel/nmi_watchdog", has_watchdog ? "1" : "0");
    put_core_pmu(machine, core->pmu, text_after(core->pmu, "cpu") ? "4" : "8",
                 is_hybrid ? "0" : "0-1");
    if (is_hybrid)
        put_core_pmu(machine, "cpu_atom", "10", "1");
    ARRAY_FOREACH (event, events.items, events.count) {
        AUTO_FREE char *file = xasprintf("events/%s", *event);

        put_pmu(machine, core->pmu, file, terms_of(core, *event));
    }
    if (core->cpuinfo)
        put(machine, "proc/cpuinfo", core->cpuinfo);
    if (core->family == 0)
        return machine;
    put_cpuinfo(machine, core->family, core->model);
    put_pmu(machine, "msr", "type", "11");
    put_pmu(machine, "msr", "format/event", "config:0-63");
    put_pmu(machine, "msr", "events/mperf", "event=2");
    return machine;
}

/* The shipped file, with more lines after it. */
static struct scene *shipped_on(const struct core *core, bool has_watchdog, const char *more)
{
    AUTO_FREE char *shipped = text_of("perfevent.conf");
    AUTO_FREE char *text = xasprintf("%s[dynamic]\n%s", shipped, more);
    struct scene *scene = scene_new(make_machine(core, has_watchdog), text);

    assert_int_equal(diags_count(&scene->diags, DIAG_ERROR), 0);
    return scene;
}

static struct claims claims_of(const struct plan *plan)
{
    struct claims claims = {0};

    ARRAY_FOREACH (group, plan->events.groups, plan->events.n_groups)
        *ARRAY_APPEND(claims.items, claims.count) =
            (struct claim){*group, cpuset_copy(&(*group)->cpus)};
    return claims;
}

static int count_free(const struct plan *plan)
{
    AUTO(claims_clear) struct claims claims = claims_of(plan);

    return counters_count_free(plan, &claims);
}

static enum multiplexing multiplexing_of(const struct plan *plan)
{
    AUTO(claims_clear) struct claims claims = claims_of(plan);
    struct pools pools = counters_share_out(plan, claims.items, claims.count);
    enum multiplexing multiplexing = pools.items[0].multiplexing;

    free(pools.items);
    return multiplexing;
}

static bool is_filled(const struct plan *plan, const char *name)
{
    const struct plan_derived *derived = plan_find_derived(plan, name);

    return derived->n_alternatives > 0 && !derived->alternatives[0].flaw;
}

/* The standard names for caches and branches that have events, and the shares of top-down. */
static void assert_gives(const struct core *core, const struct plan *plan, const char *expected)
{
    static const char *const names[] = {"cache_misses", "cache_references", "branches",
                                        "branch_misses"};
    AUTO_FREE char *given = NULL;

    ARRAY_FOREACH (name, names, ARRAY_SIZE(names))
        if (is_filled(plan, *name))
            text_append(&given, " ", "%s", *name);
    ARRAY_FOREACH (formula, plan->formulas, plan->n_formulas)
        if ((*formula)->is_requested && (*formula)->verdict == PLAN_COUNT)
            text_append(&given, " ", "%s", (*formula)->name);
    if (!text_equal(given ? given : "", expected))
        fail_msg("%s gives '%s', and not '%s'\n", core->name, given, expected);
}

TEST(the_shipped_file_leaves_two_counters_and_spends_the_rest)
{
    ARRAY_FOREACH (core, cores, ARRAY_SIZE(cores)) {
        for (int has_watchdog = 0; has_watchdog <= 1; has_watchdog++) {
            AUTO(scene_free) struct scene *scene = shipped_on(core, has_watchdog, "");
            const struct plan *plan = scene->plan;
            int n_free = count_free(plan);

            if (n_free < 2 || (n_free > 2 && core->gives[0][0] != '\0'))
                fail_msg("%s has %d free, with the watchdog at %d\n", core->name, n_free,
                         has_watchdog);
            assert_gives(core, plan, core->gives[has_watchdog]);
            assert_true(is_filled(plan, "instructions") && is_filled(plan, "cycles"));
            assert_true(plan_is_on_every_cpu(plan, planned(scene, "INSTRUCTIONS_RETIRED")));
            assert_true(plan_is_on_every_cpu(plan, planned(scene, "UNHALTED_REFERENCE_CYCLES")));
        }
    }
}

TEST(the_drop_in_gives_jobs_top_down_and_takes_no_counter)
{
    AUTO_FREE char *drop_in = text_of("share/10-jobs.conf");

    ARRAY_FOREACH (core, cores, ARRAY_SIZE(cores)) {
        for (int has_watchdog = 0; has_watchdog <= 1; has_watchdog++) {
            AUTO(scene_free) struct scene *without = shipped_on(core, has_watchdog, "");
            AUTO(scene_free) struct scene *with = shipped_on(core, has_watchdog, drop_in);

            assert_gives(core, with->plan, core->gives[has_watchdog]);
            ARRAY_FOREACH (formula, with->plan->formulas, with->plan->n_formulas)
                if ((*formula)->is_requested && (*formula)->verdict == PLAN_COUNT)
                    assert_true((*formula)->scopes & 1U << SCOPE_CGROUP);
            assert_int_equal(with->plan->events.count, without->plan->events.count);
            assert_int_equal(count_free(with->plan), count_free(without->plan));
        }
    }
}

/* Event 0xd1 counts loads by their cache, and can use only Intel's counters 0 to 3. */
TEST(a_users_events_can_have_the_counters_that_are_left)
{
    static const char *const users[] = {
        "cycles name=a\ninstructions name=b\n",
        "r08d1\nr10d1\nref-cycles if=intel\n"
        "{cpu.slots,cpu.topdown-retiring} if=event:slots if=pmu:cpu\n",
    };

    ARRAY_FOREACH (core, cores, ARRAY_SIZE(cores)) {
        ARRAY_FOREACH (lines, users, ARRAY_SIZE(users)) {
            AUTO(scene_free) struct scene *agent = shipped_on(core, true, "");
            AUTO_FREE char *text = xasprintf("[dynamic]\n%s", *lines);
            SCENE(user, strrchr(agent->root.prefix, '/') + 1, text);
            AUTO(load_clear) struct load load = {0};
            const struct plan *plans[] = {agent->plan, user->plan};

            ARRAY_FOREACH (plan, plans + 0, ARRAY_SIZE(plans))
                ARRAY_FOREACH (event, (*plan)->events.items, (*plan)->events.count)
                    if ((*event)->verdict == PLAN_COUNT &&
                        encoding_is_core(&(*event)->encoding, agent->host))
                        load_add(&load, &(*event)->encoding);
            if (!counters_fit(agent->plan, &load))
                fail_msg("on %s, a user cannot count %s\n", core->name, *lines);
        }
    }
}

TEST(the_example_brings_back_every_event_without_multiplexing)
{
    AUTO_FREE char *example = text_of("docs/examples/all-counters.conf");
    AUTO_FREE char *lines = xstrdup(strstr(example, "[perf]") + strlen("[perf]"));

    ARRAY_FOREACH (core, cores, ARRAY_SIZE(cores)) {
        for (int has_watchdog = 0; has_watchdog <= 1; has_watchdog++) {
            AUTO(scene_free) struct scene *scene = shipped_on(core, has_watchdog, lines);
            const struct plan *plan = scene->plan;

            assert_true(is_filled(plan, "cache_misses") && is_filled(plan, "cache_references") &&
                        is_filled(plan, "branch_misses"));
            assert_true(has_watchdog || is_filled(plan, "branches"));
            if (multiplexing_of(plan) != MULTIPLEXED_NO)
                fail_msg("%s multiplexes, with the watchdog at %d\n", core->name, has_watchdog);
            if (strstr(core->events, "slots") && !host_is_hybrid(scene->host))
                assert_int_equal(planned(scene, "slots")->verdict, PLAN_COUNT);
        }
    }
}

TEST(spare_top_down_gives_way_to_a_sites_events_and_says_so)
{
    const struct core *core = core_named("Sapphire Rapids");
    AUTO(scene_free) struct scene *scene = shipped_on(core, true, "branches\nbranch-misses\n");

    assert_gives(core, scene->plan, "cache_misses branches branch_misses backend_bound");
    assert_holds(scene->plan->formulas[1]->reason, "add topdown");
    assert_int_equal(count_free(scene->plan), 2);
}

TEST(arms_speculative_misses_never_fill_the_standard_name)
{
    const char *machine = make_machine(core_named("Neoverse V2"), false);
    SCENE(generic, machine, "[dynamic]\nbranches\nbranch-misses\n");
    SCENE(retired, machine, "[dynamic]\narmv9_neoverse_v2.br_mis_pred_retired\n");
    AUTO(scene_free) struct scene *shipped = shipped_on(core_named("Neoverse N1"), false, "");

    assert_false(is_filled(generic->plan, "branch_misses"));
    assert_holds(plan_find_derived(generic->plan, "branch_misses")->alternatives->flaw,
                 "br_mis_pred_retired");
    assert_true(is_filled(retired->plan, "branch_misses"));
    assert_int_equal(planned(shipped, "branches")->encoding.attr.fields.config, 0x21);
    assert_int_equal(planned(shipped, "branch_misses")->encoding.attr.fields.config, 0x22);
}

static size_t max_group;
static int refusal;

static int refuse_past_max(const union perf_attr *attrs, size_t count, int cpu)
{
    (void) attrs;
    (void) cpu;
    return count > max_group ? refusal : 0;
}

TEST(on_a_live_host_the_kernel_says_how_many_are_free)
{
    static const struct {
        size_t max_group;
        int refusal, expected;
    } cases[] = {
        {8, -EINVAL, 5},       {3, -EINVAL, 0},       {2, -ENOSPC, 0},
        {0, -EINVAL, -EINVAL}, {0, -EACCES, -EACCES}, {SIZE_MAX, 0, -EOPNOTSUPP},
    };
    SCENE(scene, make_machine(core_named("Zen 3"), true), "[dynamic]\nr01\nr02 1\ncs\n");
    struct plan probed = *scene->plan;

    assert_int_equal(count_free(scene->plan), 3);
    probed.probe = refuse_past_max;
    ARRAY_FOREACH (it, cases, ARRAY_SIZE(cases)) {
        max_group = it->max_group;
        refusal = it->refusal;
        assert_int_equal(count_free(&probed), it->expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shipped_file_leaves_two_counters_and_spends_the_rest),
        cmocka_unit_test(the_drop_in_gives_jobs_top_down_and_takes_no_counter),
        cmocka_unit_test(a_users_events_can_have_the_counters_that_are_left),
        cmocka_unit_test(the_example_brings_back_every_event_without_multiplexing),
        cmocka_unit_test(spare_top_down_gives_way_to_a_sites_events_and_says_so),
        cmocka_unit_test(arms_speculative_misses_never_fill_the_standard_name),
        cmocka_unit_test(on_a_live_host_the_kernel_says_how_many_are_free),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
