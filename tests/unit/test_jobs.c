// SPDX-License-Identifier: GPL-2.0-or-later
/* Counting for cgroups, with the kernel's cgroup events faked. cgroups.bats has the real kernel. */
#include "harness.h"

#include <stdio.h>

#include "fake_perf.h"

enum {
    FAULTS = PERF_COUNT_SW_PAGE_FAULTS,
    SWITCHES = PERF_COUNT_SW_CONTEXT_SWITCHES,
    TIMER = PERF_COUNT_SW_DUMMY,
};

static int start_clock(void **state)
{
    fake_perf_reset(state);
    fake_perf.now = SECOND;
    return 0;
}

static void follow(struct engine *engine)
{
    engine_cgroups_changed(engine);
    while (engine_deadline(engine) == 0)
        engine_work(engine, 0, NULL);
}

/* -1 unless the cgroup is shown. */
static int instance_of(struct engine *engine, const char *path)
{
    const struct cgroups *cgroups = engine_cgroups(engine);

    ARRAY_FOREACH (cgroup, cgroups->followed.items, cgroups->followed.count)
        if (strcmp((*cgroup)->path, path) == 0)
            return (*cgroup)->instance;
    ARRAY_FOREACH (cgroup, cgroups->ended.items, cgroups->ended.count)
        if (strcmp((*cgroup)->path, path) == 0 && (*cgroup)->shown_until > 0)
            return (*cgroup)->instance;
    return -1;
}

static int64_t count_of(struct engine *engine, const char *name, const char *path)
{
    return fetch_count(engine, series_in(engine, SCOPE_CGROUP, name), instance_of(engine, path));
}

static double sum_of(struct engine *engine, const char *name, const char *path)
{
    return fetch_total(engine, series_in(engine, SCOPE_CGROUP, name), instance_of(engine, path));
}

static void run(uint64_t cgroup, uint64_t config, int cpu, uint64_t count)
{
    fake_perf.now += 100 * MILLISECOND;
    fake_advance(fake_cgroup_counter(config, cpu, cgroup), count, 100, 100);
}

TEST(a_jobs_total_adds_its_cpus_and_outlives_it)
{
    const char *machine = make_small_machine();
    SCENE(scene, machine, "[cgroup]\n/*\ncs\n[twice:derived]\ncs 2.0\n");
    ENGINE(engine);
    uint64_t job = make_cgroup(machine, "/a");

    apply(engine, scene);
    run(job, SWITCHES, 0, 3);
    run(job, SWITCHES, 1, 4);
    remove_cgroup(machine, "/a");
    follow(engine);
    assert_int_equal(engine_cgroups(engine)->followed.count, 0);
    assert_int_equal(count_of(engine, "cs", "/a"), 7);

    job = make_cgroup(machine, "/a");
    follow(engine);
    run(job, SWITCHES, 1, 10);
    assert_int_equal(count_of(engine, "cs", "/a"), 17);
    assert_true(sum_of(engine, "twice", "/a") == 34);
}

TEST(a_jobs_group_takes_its_leaders_times)
{
    const char *machine = make_small_machine();
    SCENE(scene, machine, "[cgroup]\n/*\n{cs,faults}\n");
    ENGINE(engine);
    uint64_t job = make_cgroup(machine, "/a");

    apply(engine, scene);
    fake_perf.now += 100 * SECOND;
    fake_advance(fake_cgroup_counter(SWITCHES, 0, job), 100, 100000, 25);
    fake_advance(fake_cgroup_counter(FAULTS, 0, job), 300, 100000, 26);

    /* By its own times, faults would be 1153. */
    assert_int_in_range(count_of(engine, "cs", "/a"), 399, 400);
    assert_int_in_range(count_of(engine, "faults", "/a"), 1199, 1200);
}

TEST(a_job_has_no_value_while_a_cpus_counter_is_stopped_and_loses_nothing)
{
    const char *machine = make_small_machine();
    SCENE(scene, machine, "[cgroup]\n/*\ncs\n[x:derived]\ncs\n");
    ENGINE(engine);
    uint64_t job = make_cgroup(machine, "/a");
    const struct fake_counter *on_cpu_0;

    apply(engine, scene);
    on_cpu_0 = fake_cgroup_counter(SWITCHES, 0, job);
    run(job, SWITCHES, 1, 5);
    assert_int_equal(count_of(engine, "cs", "/a"), 5);
    fake_counter(SWITCHES, 1)->is_frozen = true;
    assert_int_equal(count_of(engine, "cs", "/a"), NO_VALUE);
    assert_true(sum_of(engine, "x", "/a") == NO_VALUE);
    assert_int_equal(series_state(series_in(engine, SCOPE_CGROUP, "cs")), STATE_UNAVAILABLE);

    apply(engine, scene);
    run(job, SWITCHES, 1, 2);
    assert_int_equal(count_of(engine, "cs", "/a"), 7);
    assert_ptr_equal(fake_cgroup_counter(SWITCHES, 0, job), on_cpu_0);
}

TEST(a_pause_stops_every_job_and_one_that_starts_in_it)
{
    const char *machine = make_small_machine();
    SCENE(scene, machine, "[cgroup]\n/*\ncs\n");
    ENGINE(engine);
    uint64_t second;

    make_cgroup(machine, "/a");
    apply(engine, scene);
    set_paused(engine, true);
    second = make_cgroup(machine, "/b");
    follow(engine);
    assert_int_equal(fake_perf.n_opened, 6 + 4);
    ARRAY_FOREACH (counter, fake_perf.counters + 0, fake_perf.n_opened)
        assert_int_equal(counter->is_enabled, counter->attr.fields.config == TIMER);
    set_paused(engine, false);
    run(second, SWITCHES, 0, 8);
    assert_int_equal(count_of(engine, "cs", "/b"), 8);
}

static int refuse_past_seven(const union perf_attr *attr, int cpu)
{
    (void) attr, (void) cpu;
    return fake_perf.n_opened >= 7 ? -EMFILE : 0;
}

TEST(short_of_descriptors_a_job_is_whole_or_left_out)
{
    const char *machine = make_small_machine();
    SCENE(scene, machine, "[cgroup]\n/*\ncs\n");
    ENGINE(engine);
    AUTO_FREE char *reason = NULL;

    make_cgroup(machine, "/a");
    make_cgroup(machine, "/b");
    make_cgroup(machine, "/c");
    fake_perf.refuse = refuse_past_seven;
    apply(engine, scene);
    assert_int_equal(engine_cgroups(engine)->followed.count, 2);
    assert_int_equal(engine_cgroups(engine)->ended.count, 0);
    assert_int_equal(engine_cgroups(engine)->n_omitted, 1);
    reason = series_reason(series_in(engine, SCOPE_CGROUP, "cs"));
    assert_holds(reason, "the limit of 32 open files is too low");
}

TEST(a_new_job_inherits_nothing_from_one_that_was_forgotten)
{
    const char *machine = make_small_machine();
    SCENE(scene, machine, "[options]\nskip_cpus=1\n[cgroup]\n/*\ncs\n[x:derived]\ncs\n");
    ENGINE(engine);

    apply(engine, scene);
    for (int i = 0; i < 1030; i++) {
        AUTO_FREE char *path = xasprintf("/job%d", i);
        uint64_t job = make_cgroup(machine, path);

        follow(engine);
        run(job, SWITCHES, 0, 3);
        remove_cgroup(machine, path);
        follow(engine);
        assert_true(count_of(engine, "cs", path) == 3 && sum_of(engine, "x", path) == 3);
    }
    assert_int_equal(engine_cgroups(engine)->n_dropped, 6);
    assert_int_equal(series_in(engine, SCOPE_CGROUP, "cs")->n_totals, 1025);
}

TEST(renaming_an_event_again_and_again_keeps_only_the_latest_totals)
{
    const char *machine = make_small_machine();
    ENGINE(engine);
    struct scene *previous = NULL;

    make_cgroup(machine, "/a");
    for (int i = 0; i < 100; i++) {
        AUTO_FREE char *text = xasprintf("[cgroup]\n/*\ncs name=n%d\n", i);
        struct scene *scene = scene_new(machine, text);

        apply(engine, scene);
        if (previous)
            scene_free(&previous);
        previous = scene;
    }
    assert_non_null(engine_find(engine, SCOPE_CGROUP, SERIES_EVENT, "n67"));
    assert_null(engine_find(engine, SCOPE_CGROUP, SERIES_EVENT, "n66"));
    scene_free(&previous);
}

static char *gaps_of(struct engine *engine, const char *path)
{
    static char text[64];
    AUTO_FREE char *words = NULL;

    engine_want_jobs(engine);
    engine_read(engine);
    words =
        gaps_format(engine_cgroups(engine)->by_instance.items[instance_of(engine, path)]->job.gaps);
    snprintf(text, sizeof(text), "%s", words);
    return text;
}

TEST(a_job_whose_times_leap_is_late_and_its_times_come_from_cpu_stat)
{
    const char *machine = make_small_machine();
    SCENE(scene, machine, "[cgroup]\n/*\ncs\n");
    ENGINE(engine);
    uint64_t id = make_cgroup(machine, "/a");
    const struct job *job;

    apply(engine, scene);
    assert_string_equal(gaps_of(engine, "/a"), "");
    fake_advance(fake_cgroup_counter(SWITCHES, 0, id), 5, 86400000, 100);
    set_cgroup_usage(machine, "/a", 3000);
    assert_string_equal(gaps_of(engine, "/a"), "late");
    run(id, SWITCHES, 0, 2);
    assert_string_equal(gaps_of(engine, "/a"), "late");
    job = &engine_cgroups(engine)->followed.items[0]->job;
    assert_int_in_range(job->cputime, 100 * MILLISECOND, 101 * MILLISECOND);
    assert_int_in_range(job->missed, 2 * MILLISECOND, 3 * MILLISECOND);
    assert_int_equal(count_of(engine, "cs", "/a"), 7);
}

TEST(a_job_whose_last_reading_steps_back_is_marked)
{
    const char *machine = make_small_machine();
    SCENE(scene, machine, "[cgroup]\n/*\ncs\n");
    ENGINE(engine);
    uint64_t id = make_cgroup(machine, "/a");

    apply(engine, scene);
    run(id, SWITCHES, 0, 2);
    assert_string_equal(gaps_of(engine, "/a"), "");
    fake_cgroup_counter(SWITCHES, 0, id)->reading =
        (struct perf_reading){9, MILLISECOND, MILLISECOND};
    remove_cgroup(machine, "/a");
    follow(engine);
    assert_string_equal(gaps_of(engine, "/a"), "lost");
}

TEST(a_job_that_ends_while_a_cpu_has_stopped_keeps_its_total_and_is_marked)
{
    const char *machine = make_small_machine();
    SCENE(scene, machine, "[cgroup]\n/*\ncs\n");
    ENGINE(engine);
    uint64_t id = make_cgroup(machine, "/a");

    apply(engine, scene);
    run(id, SWITCHES, 0, 5);
    assert_string_equal(gaps_of(engine, "/a"), "");
    fake_counter(SWITCHES, 1)->is_frozen = true;
    remove_cgroup(machine, "/a");
    follow(engine);
    apply(engine, scene);
    assert_int_equal(count_of(engine, "cs", "/a"), 5);
    assert_string_equal(gaps_of(engine, "/a"), "lost");
}

TEST(a_cpu_that_comes_online_unannounced_marks_the_jobs)
{
    const char *machine = make_small_machine();
    SCENE(scene, machine, "[cgroup]\n/*\ncs\n");
    ENGINE(engine);

    make_cgroup(machine, "/a");
    apply(engine, scene);
    put(machine, "sys/devices/system/cpu/online", "0-2");
    assert_string_equal(gaps_of(engine, "/a"), "lost");
}

TEST(a_job_that_was_starved_of_counters_is_marked)
{
    const char *machine = make_small_machine();
    SCENE(scene, machine, "[cgroup]\n/*\ncs\n");
    ENGINE(engine);
    uint64_t id = make_cgroup(machine, "/a");

    apply(engine, scene);
    fake_perf.now += 3 * SECOND;
    fake_advance(fake_cgroup_counter(SWITCHES, 0, id), 50, 1000, 50);
    assert_string_equal(gaps_of(engine, "/a"), "");
    fake_perf.now += 3 * SECOND;
    fake_advance(fake_cgroup_counter(SWITCHES, 0, id), 0, 2000, 0);
    assert_string_equal(gaps_of(engine, "/a"), "lost");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_job_whose_last_reading_steps_back_is_marked, start_clock),
        cmocka_unit_test_setup(a_jobs_total_adds_its_cpus_and_outlives_it, start_clock),
        cmocka_unit_test_setup(a_jobs_group_takes_its_leaders_times, start_clock),
        cmocka_unit_test_setup(a_job_has_no_value_while_a_cpus_counter_is_stopped_and_loses_nothing,
                               start_clock),
        cmocka_unit_test_setup(a_pause_stops_every_job_and_one_that_starts_in_it, start_clock),
        cmocka_unit_test_setup(short_of_descriptors_a_job_is_whole_or_left_out, start_clock),
        cmocka_unit_test_setup(a_new_job_inherits_nothing_from_one_that_was_forgotten, start_clock),
        cmocka_unit_test_setup(renaming_an_event_again_and_again_keeps_only_the_latest_totals,
                               start_clock),
        cmocka_unit_test_setup(a_job_whose_times_leap_is_late_and_its_times_come_from_cpu_stat,
                               start_clock),
        cmocka_unit_test_setup(
            a_job_that_ends_while_a_cpu_has_stopped_keeps_its_total_and_is_marked, start_clock),
        cmocka_unit_test_setup(a_cpu_that_comes_online_unannounced_marks_the_jobs, start_clock),
        cmocka_unit_test_setup(a_job_that_was_starved_of_counters_is_marked, start_clock),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
