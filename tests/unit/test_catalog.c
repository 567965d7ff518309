// SPDX-License-Identifier: GPL-2.0-or-later
/* Which names are listed, with which ids and instances. */
#include "harness.h"

#include "agent/catalog.h"
#include "fake_perf.h"

/* What the agent has, but for pmcd. */
struct listing_state {
    struct ids *ids;
    struct engine *engine;
    struct catalog *catalog;
};

#define STATE(name) AUTO(state_clear) struct listing_state name = state_new()

static struct listing_state state_new(void)
{
    static struct catalog catalogs[32]; /* Like the agent's, each lives until the process ends. */
    static size_t n_catalogs;
    AUTO(diags_clear) struct diags diags = {0};

    assert_true(n_catalogs < ARRAY_SIZE(catalogs));
    return (struct listing_state){ids_read("/nonexistent", &diags),
                                  engine_new((struct engine_options){0}), &catalogs[n_catalogs++]};
}

static void state_clear(struct listing_state *it)
{
    engine_free(it->engine);
    ids_free(it->ids);
}

static void list(struct listing_state *it, struct scene *scene)
{
    apply(it->engine, scene);
    catalog_build(it->catalog, it->ids, scene->plan, it->engine);
}

static const struct catalog_entry *entry_named(const struct listing_state *it, const char *name)
{
    const struct id *id = ids_by_name(it->ids, name);

    return id ? catalog_find(it->catalog, id) : NULL;
}

static void assert_instances(const struct listing_state *it, enum indom indom, const char *expected)
{
    const pmdaIndom *listed = &it->catalog->indoms.table[indom];
    AUTO_FREE char *names = NULL;

    ARRAY_FOREACH (instance, listed->it_set, listed->it_numinst)
        text_append(&names, " ", "%s", instance->i_name);
    assert_string_equal(names ? names : "", expected);
}

/* The scene's file again, planned with the ids. */
static void replan(struct scene *scene, const char *text, const struct ids *ids)
{
    struct config *config = config_parse("test.conf", text, strlen(text), &scene->diags);

    plan_free(scene->plan);
    scene->plan =
        plan_build(config, scene->host, &(struct plan_options){.ids = ids}, &scene->diags);
    config_free(config);
}

TEST(each_kind_of_name_is_listed_with_what_stands_behind_it)
{
    SCENE(scene, "xeon", "[dynamic]\ncs\nfaults 2\nno_such\n[x:derived]\ncs\n[cgroup]\n/a\ncs\n");
    STATE(it);

    list(&it, scene);
    assert_ptr_equal(entry_named(&it, "hwcounters.cs")->series,
                     series_in(it.engine, SCOPE_CPU, "cs"));
    assert_ptr_equal(entry_named(&it, "cgroup.derived.x")->series,
                     series_in(it.engine, SCOPE_CGROUP, "x"));
    assert_non_null(entry_named(&it, "cgroup.hwcounters.cs")->series);
    assert_non_null(entry_named(&it, "hwcounters.msr.tsc")->unconfigured);
    assert_null(entry_named(&it, "hwcounters.no_such"));
    assert_null(entry_named(&it, "cgroup.derived.joules"));
    assert_instances(&it, INDOM_EVERY_CPU, "cpu0 cpu1 cpu2 cpu3 cpu4 cpu5 cpu6 cpu7");
    assert_instances(&it, INDOM_SOME_CPUS, "cpu2");
    assert_instances(&it, INDOM_EVENTS, "cs faults no_such derived.x cgroup.cs");
}

TEST(a_name_that_leaves_keeps_its_id_and_a_new_one_waits_for_the_engine)
{
    SCENE(first, "xeon", "[perf]\ncs\n");
    SCENE(second, "xeon", "[perf]\nfaults\n[x:derived]\nfaults\n");
    STATE(it);

    list(&it, first);
    engine_apply(it.engine, second->plan);
    catalog_build(it.catalog, it.ids, second->plan, it.engine);
    assert_null(catalog_find(it.catalog, ids_by_name(it.ids, "hwcounters.cs")));
    assert_null(ids_by_name(it.ids, "derived.x"));
    list(&it, second);
    assert_non_null(entry_named(&it, "derived.x"));
}

/* These two names have the same hash. */
TEST(ids_do_not_depend_on_the_order_of_the_lines)
{
    SCENE(forwards, "xeon", "[perf]\ncs name=e555\nfaults name=e1880\n");
    SCENE(backwards, "xeon", "[perf]\nfaults name=e1880\ncs name=e555\n");
    STATE(one);
    STATE(other);

    list(&one, forwards);
    list(&other, backwards);
    assert_int_equal(entry_named(&one, "hwcounters.e555")->id->slot, 93517 + 1);
    assert_int_equal(entry_named(&other, "hwcounters.e555")->id->slot, 93517 + 1);
}

TEST(a_gauges_name_is_refused_for_a_meter_and_takes_no_descriptor)
{
    const char *machine = make_small_machine();
    STATE(it);

    put(machine, "sys/class/powercap/intel-rapl:0/name", "package-0");
    put(machine, "sys/class/powercap/intel-rapl:0/energy_uj", "5");
    put(machine, "sys/class/powercap/intel-rapl:0/max_energy_range_uj", "262143328850");
    ids_assign(it.ids, "hwcounters.x", false, true);
    SCENE(scene, machine, "");
    replan(scene, "[perf]\nRAPL:PACKAGE_ENERGY 0 name=x\ncs\n", it.ids);
    assert_holds(planned(scene, "x")->reason, "archives know this name as a gauge");
    assert_int_equal(plan_count_counters(&scene->plan->events), 2);
}

TEST(with_every_id_used_a_new_name_has_a_reason_and_an_old_one_counts)
{
    SCENE(scene, "xeon", "");
    STATE(it);

    ids_assign(it.ids, "hwcounters.cs", true, false);
    for (int i = 0; ids_room(it.ids) > 1; i++) {
        AUTO_FREE char *name = xasprintf("hwcounters.old%d", i);

        ids_assign(it.ids, name, true, false);
    }
    replan(scene, "[perf]\nfaults\nmigrations\ncs\n[x:derived]\ncs\n[cgroup]\n/a\ncs\n", it.ids);
    list(&it, scene);
    assert_non_null(entry_named(&it, "hwcounters.cs"));
    assert_non_null(entry_named(&it, "hwcounters.faults"));
    assert_int_equal(series_state(series_in(it.engine, SCOPE_CPU, "migrations")),
                     STATE_UNAVAILABLE);
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 3, "migrations: every metric id is used");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 5, "derived.x: every metric id is used");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 9, "cs: every metric id is used");
}

TEST(no_two_rows_of_event_state_share_a_name)
{
    static const char *const files[] = {
        "[perf]\nfaults name=cgroup.cs\n[cgroup]\n/a\ncs\n",
        "[cgroup]\n/a\nfaults name=cgroup.cs\n\ncs\n",
        "[cgroup]\n/a\ncs\n\nfaults name=cgroup.cs\n",
        "[cgroup]\n/a\n\n\n{faults name=cgroup.cs,cs}\n",
    };

    ARRAY_FOREACH (file, files, ARRAY_SIZE(files)) {
        SCENE(scene, "xeon", *file);

        assert_said(&scene->diags, DIAG_ERROR, 5, "cgroup.cs would name both");
        assert_false(map_get(&scene->plan->events.by_name, "cgroup.cs") &&
                     map_get(&scene->plan->cgroup_events.by_name, "cs"));
    }
}

TEST(a_changed_event_stays_listed_while_the_rest_of_a_plan_opens)
{
    SCENE(first, "xeon", "[perf]\ncs 0-1 name=x\n");
    SCENE(second, "xeon", "[perf]\nfaults 0-1 name=x\n");
    STATE(it);

    list(&it, first);
    engine_apply(it.engine, second->plan);
    catalog_build(it.catalog, it.ids, second->plan, it.engine);
    assert_non_null(entry_named(&it, "hwcounters.x"));
    assert_instances(&it, INDOM_SOME_CPUS, "cpu0 cpu1");
}

TEST(a_counter_has_totals_and_a_gauge_or_a_cgroups_event_has_none)
{
    SCENE(scene, "xeon", "[dynamic]\ncs\nmsr.cpu_thermal_margin\n[cgroup]\n/a\ncs\n");
    STATE(it);

    list(&it, scene);
    assert_ptr_equal(entry_named(&it, "hwcounters.cs")->at[SCOPE_HOST],
                     series_in(it.engine, SCOPE_HOST, "cs"));
    assert_non_null(entry_named(&it, "derived.joules")->at[SCOPE_PACKAGE]);
    assert_null(entry_named(&it, "hwcounters.msr.cpu_thermal_margin")->at[SCOPE_HOST]);
    assert_null(entry_named(&it, "cgroup.hwcounters.cs")->at[SCOPE_HOST]);
    assert_instances(&it, INDOM_PACKAGES, "package0 package1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_kind_of_name_is_listed_with_what_stands_behind_it,
                               fake_perf_reset),
        cmocka_unit_test_setup(a_name_that_leaves_keeps_its_id_and_a_new_one_waits_for_the_engine,
                               fake_perf_reset),
        cmocka_unit_test_setup(ids_do_not_depend_on_the_order_of_the_lines, fake_perf_reset),
        cmocka_unit_test_setup(a_gauges_name_is_refused_for_a_meter_and_takes_no_descriptor,
                               fake_perf_reset),
        cmocka_unit_test_setup(with_every_id_used_a_new_name_has_a_reason_and_an_old_one_counts,
                               fake_perf_reset),
        cmocka_unit_test_setup(no_two_rows_of_event_state_share_a_name, fake_perf_reset),
        cmocka_unit_test_setup(a_changed_event_stays_listed_while_the_rest_of_a_plan_opens,
                               fake_perf_reset),
        cmocka_unit_test_setup(a_counter_has_totals_and_a_gauge_or_a_cgroups_event_has_none,
                               fake_perf_reset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
