// SPDX-License-Identifier: GPL-2.0-or-later
/* The packages' and the host's totals. */
#include "fake_server.h"

enum {
    MAX_TEST_CPUS = 24,
    SWITCHES = PERF_COUNT_SW_CONTEXT_SWITCHES,
};

static const struct kind {
    const char *pmu;
    enum unit unit; /* N_UNITS for a thread. */
} kinds[] = {
    {"cpu", N_UNITS},         {"power_core", UNIT_CORE}, {"amd_l3", UNIT_CACHE},
    {"amd_df", UNIT_PACKAGE}, {"power", UNIT_PACKAGE},   {"unheard_of", UNIT_CACHE},
};

/* One trial. A counter on any CPU of a unit shows that unit's weight. */
static struct {
    const struct kind *kind;
    int n_cpus;
    struct {
        unsigned ids[N_UNITS + 1];
        bool is_online, is_skipped;
    } cpus[MAX_TEST_CPUS];
} trial;

static unsigned below(unsigned limit)
{
    return (unsigned) lrand48() % limit;
}

static unsigned unit_of(int cpu)
{
    return trial.cpus[cpu].ids[trial.kind->unit];
}

/* A sum of these tells how often each unit is in it. */
static uint64_t weight_of(int cpu)
{
    return UINT64_C(1) << 2 * unit_of(cpu);
}

static void make_topology(const char *machine)
{
    unsigned n_packages = 1 + below(3), n_caches = 1 + below(2), n_cores = 1 + below(2);
    unsigned n_threads = 1 + below(2), all_cores = n_packages * n_caches * n_cores;
    bool are_siblings_apart = below(2);
    AUTO_FREE char *online = NULL;

    trial.n_cpus = (int) (all_cores * n_threads);
    for (int cpu = 0; cpu < trial.n_cpus; cpu++) {
        unsigned *ids = trial.cpus[cpu].ids, number = (unsigned) cpu;

        ids[N_UNITS] = number;
        ids[UNIT_CORE] = are_siblings_apart ? number % all_cores : number / n_threads;
        ids[UNIT_CACHE] = ids[UNIT_CORE] / n_cores;
        ids[UNIT_PACKAGE] = ids[UNIT_CACHE] / n_caches;
        trial.cpus[cpu].is_online = cpu == 0 || below(6) > 0;
        if (!trial.cpus[cpu].is_online)
            continue;
        text_append(&online, ",", "%d", cpu);
        put_cpu(machine, cpu, "topology/core_id", ids[UNIT_CORE] % (n_caches * n_cores));
        put_cpu(machine, cpu, "cache/index3/id", ids[UNIT_CACHE]);
        put_cpu(machine, cpu, "topology/physical_package_id", ids[UNIT_PACKAGE]);
    }
    put(machine, "sys/devices/system/cpu/online", online);
    put_cpuinfo(machine, 25, 17);
}

/* Each unit has a CPU in the mask. The drivers that we know may list more, or lose a unit. */
static bool make_pmu(const char *machine)
{
    bool is_known = strcmp(trial.kind->pmu, "unheard_of") != 0;
    unsigned extra = is_known ? below(3) : 0, lost = is_known && below(5) == 0 ? 1 : MAX_TEST_CPUS;
    AUTO_FREE char *mask = NULL;
    uint64_t listed = 0;

    put_pmu(machine, trial.kind->pmu, "type", trial.kind->unit == N_UNITS ? "4" : "11");
    put_pmu(machine, trial.kind->pmu, "format/event", "config:0-7");
    for (int cpu = 0; cpu < trial.n_cpus; cpu++) {
        if (!trial.cpus[cpu].is_online || unit_of(cpu) == lost ||
            (listed & weight_of(cpu) && below(2) >= extra))
            continue;
        listed |= weight_of(cpu);
        text_append(&mask, ",", "%d", cpu);
    }
    if (trial.kind->unit != N_UNITS)
        put_pmu(machine, trial.kind->pmu, "cpumask", mask);
    return lost == MAX_TEST_CPUS;
}

static char *random_cpus(unsigned one_in, bool are_skipped)
{
    char *list = NULL;

    for (int cpu = 0; cpu < trial.n_cpus; cpu++) {
        if (below(one_in) > 0 && (list || cpu + 1 < trial.n_cpus))
            continue;
        trial.cpus[cpu].is_skipped |= are_skipped;
        text_append(&list, ",", "%d", cpu);
    }
    return list;
}

/* For a package or, with -1, the host. skip_cpus leaves out only threads and cores. */
static uint64_t truth_of(int package)
{
    bool may_skip = trial.kind->unit == N_UNITS || trial.kind->unit == UNIT_CORE;
    uint64_t truth = 0;

    for (int cpu = 0; cpu < trial.n_cpus; cpu++)
        if (trial.cpus[cpu].is_online && !(may_skip && trial.cpus[cpu].is_skipped) &&
            (package < 0 || trial.cpus[cpu].ids[UNIT_PACKAGE] == (unsigned) package))
            truth |= weight_of(cpu);
    return truth;
}

/* Returns whether the host has a total. */
static bool check_totals(long seed, const char *machine, const char *text)
{
    SCENE(scene, machine, text);
    ENGINE(engine);
    int64_t value = NO_VALUE;

    apply(engine, scene);
    if (!engine_find(engine, SCOPE_HOST, SERIES_EVENT, "e"))
        return false;
    ARRAY_FOREACH (counter, fake_perf.counters, fake_perf.n_opened)
        fake_advance(counter, weight_of(counter->cpu), 100, 100);
    for (int package = 2; package >= -1; package--) {
        enum scope scope = package < 0 ? SCOPE_HOST : SCOPE_PACKAGE;
        int instance = package < 0 ? 0 : package;
        double sum = fetch_total(engine, series_in(engine, scope, "twice"), instance);

        value = fetch_count(engine, series_in(engine, scope, "e"), instance);
        if ((value != NO_VALUE && (uint64_t) value != truth_of(package)) ||
            (sum != NO_VALUE && sum != 2 * (double) truth_of(package)))
            fail_msg("seed %ld, package %d: a wrong total from\n%s", seed, package, text);
    }
    return value != NO_VALUE;
}

TEST(on_any_topology_mask_and_placement_a_total_is_right_or_absent)
{
    static const char *const words[] = {"", "", "package", "node", "cpu_rr", NULL, NULL};
    unsigned n_present = 0, n_absent = 0;

    for (long seed = 0; seed < 600; seed++) {
        const char *machine = make_small_machine(), *word;
        AUTO_FREE char *list = NULL;
        AUTO_FREE char *skipped = NULL;
        AUTO_FREE char *text = NULL;
        bool is_mask_whole, is_present;

        srand48(seed);
        fake_perf_reset(NULL);
        memset(&trial, 0, sizeof(trial));
        trial.kind = &kinds[below(ARRAY_SIZE(kinds))];
        make_topology(machine);
        is_mask_whole = make_pmu(machine);
        word = words[below(ARRAY_SIZE(words))];
        list = random_cpus(1 + below(3), false);
        text = xasprintf("[dynamic]\n%s/event=2/ name=e %s\n[twice:derived]\ne 2.0\n",
                         trial.kind->pmu, word ? word : list);
        if (below(4) == 0) {
            skipped = random_cpus(5, true);
            text_append(&text, "", "[options]\nskip_cpus=%s\n", skipped);
        }
        is_present = check_totals(seed, machine, text);
        if (!is_present && is_mask_whole && !skipped && word && word[0] == '\0')
            fail_msg("seed %ld: no total from\n%s", seed, text);
        n_present += is_present;
        n_absent += !is_present;
    }
    assert_true(n_present > 200 && n_absent > 100);
}

static const char *make_two_packages(void)
{
    const char *machine = make_small_machine();

    put_cpu(machine, 0, "topology/physical_package_id", 0);
    put_cpu(machine, 1, "topology/physical_package_id", 1);
    put_pmu(machine, "power", "type", "11");
    put_pmu(machine, "power", "format/event", "config:0-7");
    return machine;
}

static struct scene *scene_with(const char *machine, const char *online)
{
    put(machine, "sys/devices/system/cpu/online", online);
    put_pmu(machine, "power", "cpumask", online);
    return scene_new(machine, "[dynamic]\ncs\npower/event=2/ name=energy\n");
}

static int64_t host_count(struct engine *engine, const char *name)
{
    return fetch_count(engine, series_in(engine, SCOPE_HOST, name), 0);
}

TEST(a_total_neither_falls_nor_misses_a_count_while_a_cpu_goes_and_comes)
{
    const char *machine = make_two_packages();
    AUTO(scene_free) struct scene *both = scene_with(machine, "0-1");
    AUTO(scene_free) struct scene *one = scene_with(machine, "0");
    ENGINE(engine);
    int64_t truth = 12;
    size_t n_before;

    apply(engine, both);
    fake_run(SWITCHES, 0, 5, 100, 100);
    fake_run(SWITCHES, 1, 7, 100, 100);
    apply(engine, one);
    assert_int_equal(host_count(engine, "cs"), truth);

    n_before = fake_perf.n_opened;
    engine_apply(engine, both->plan);
    while (!engine_work(engine, 0, &both->diags)) {
        int64_t value;

        if (fake_perf.n_opened > n_before) {
            fake_run(SWITCHES, 1, 1, 100, 100);
            truth++;
        }
        value = host_count(engine, "cs");
        assert_true(value == NO_VALUE || value == truth);
    }
    assert_int_equal(host_count(engine, "cs"), truth);
    assert_int_equal(fetch_count(engine, series_in(engine, SCOPE_PACKAGE, "cs"), 1), truth - 5);
}

TEST(a_package_that_is_wholly_offline_leaves_the_hosts_energy_unknown_and_then_a_gap)
{
    const char *machine = make_two_packages();
    AUTO(scene_free) struct scene *both = scene_with(machine, "0-1");
    AUTO(scene_free) struct scene *one = scene_with(machine, "0");
    ENGINE(engine);

    apply(engine, both);
    fake_run(2, 1, 7, 100, 100);
    apply(engine, one);
    assert_int_equal(host_count(engine, "energy"), NO_VALUE);
    assert_holds(series_in(engine, SCOPE_HOST, "energy")->why_unusable, "package 1 is offline");
    apply(engine, both);
    assert_int_equal(host_count(engine, "energy"), 7);
    assert_true(series_last_gap(series_in(engine, SCOPE_HOST, "energy")) > 0);
}

static int refuse_cpu_1(const union perf_attr *attr, int cpu)
{
    (void) attr;
    return cpu == 1 ? -ENODEV : 0;
}

TEST(a_cpu_that_will_not_open_costs_the_totals_that_it_is_in)
{
    AUTO(scene_free) struct scene *scene = scene_with(make_two_packages(), "0-1");
    ENGINE(engine);

    fake_perf.refuse = refuse_cpu_1;
    apply(engine, scene);
    assert_int_equal(host_count(engine, "cs"), NO_VALUE);
    assert_int_equal(fetch_count(engine, series_in(engine, SCOPE_PACKAGE, "cs"), 0), 0);
    assert_int_equal(fetch_count(engine, series_in(engine, SCOPE_PACKAGE, "cs"), 1), NO_VALUE);
}

TEST(a_standard_name_that_one_kind_of_core_lacks_has_no_total)
{
    SCENE(scene, "alderlake", "[dynamic]\ninstructions 0-3 name=i\n"); /* Its P-cores. */
    ENGINE(engine);

    apply(engine, scene);
    assert_true(fetch_total(engine, series_in(engine, SCOPE_CPU, "instructions"), 0) == 0);
    assert_true(fetch_total(engine, series_in(engine, SCOPE_HOST, "instructions"), 0) == NO_VALUE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(on_any_topology_mask_and_placement_a_total_is_right_or_absent,
                               fake_perf_reset),
        cmocka_unit_test_setup(a_total_neither_falls_nor_misses_a_count_while_a_cpu_goes_and_comes,
                               fake_perf_reset),
        cmocka_unit_test_setup(
            a_package_that_is_wholly_offline_leaves_the_hosts_energy_unknown_and_then_a_gap,
            fake_perf_reset),
        cmocka_unit_test_setup(a_cpu_that_will_not_open_costs_the_totals_that_it_is_in,
                               fake_perf_reset),
        cmocka_unit_test_setup(a_standard_name_that_one_kind_of_core_lacks_has_no_total,
                               fake_perf_reset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
