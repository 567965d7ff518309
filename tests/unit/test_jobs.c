// SPDX-License-Identifier: GPL-2.0-or-later
/* Counting for cgroups, with the kernel's cgroup events faked. cgroups.bats has the real kernel. */
#include "harness.h"

#include <stdio.h>

#include "base/gap.h"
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

/* The path, which must be shown. */
static struct job job_at(struct engine *engine, const char *path)
{
    struct jobs paths = {0}, lives = {0};
    static const struct facts none;
    struct job found = {.facts = &none};

    follow_list(follower_of(engine), &paths, &lives);
    ARRAY_FOREACH (job, paths.items, paths.count)
        if (strcmp(job->path, path) == 0)
            found = *job;
    free(paths.items);
    free(lives.items);
    assert_non_null(found.path);
    return found;
}

/* These two are of the path's latest life. */
static int64_t count_of(struct engine *engine, const char *name, const char *path)
{
    return fetch_count(engine, series_in(engine, SCOPE_CGROUP, name),
                       job_at(engine, path).instance);
}

static double sum_of(struct engine *engine, const char *name, const char *path)
{
    return fetch_total(engine, series_in(engine, SCOPE_CGROUP, name),
                       job_at(engine, path).instance);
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
    uint64_t job = make_cgroup(machine, "/a"), count;
    int earlier;
    double sum;

    apply(engine, scene);
    run(job, SWITCHES, 0, 3);
    run(job, SWITCHES, 1, 4);
    remove_cgroup(machine, "/a");
    hear_news(engine);
    assert_int_equal(follow_report(follower_of(engine)).n_followed, 0);
    assert_int_equal(count_of(engine, "cs", "/a"), 7);

    job = make_cgroup(machine, "/a");
    hear_news(engine);
    run(job, SWITCHES, 1, 10);
    assert_int_equal(count_of(engine, "cs", "/a"), 10);
    assert_true(sum_of(engine, "twice", "/a") == 20);
    earlier = job_at(engine, "/a").earlier_instance;
    series_count(series_in(engine, SCOPE_CGROUP, "cs"), earlier, &count);
    series_sum(series_in(engine, SCOPE_CGROUP, "twice"), earlier, &sum);
    assert_true(count == 7 && sum == 14);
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
    hear_news(engine);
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
    struct jobs shown = {0};

    make_cgroup(machine, "/a");
    make_cgroup(machine, "/b");
    make_cgroup(machine, "/c");
    fake_perf.refuse = refuse_past_seven;
    apply(engine, scene);
    assert_int_equal(follow_report(follower_of(engine)).n_followed, 2);
    follow_list(follower_of(engine), &shown, &(struct jobs){0});
    free(shown.items);
    assert_int_equal(shown.count, 2);
    assert_int_equal(follow_report(follower_of(engine)).n_omitted, 1);
    reason = follow_reason(follower_of(engine), series_in(engine, SCOPE_CGROUP, "cs"));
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

        hear_news(engine);
        run(job, SWITCHES, 0, 3);
        remove_cgroup(machine, path);
        hear_news(engine);
        assert_true(count_of(engine, "cs", path) == 3 && sum_of(engine, "x", path) == 3);
    }
    assert_int_equal(follow_report(follower_of(engine)).n_dropped, 6);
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

    follow_read(follower_of(engine), 0);
    words = gaps_format((unsigned) job_at(engine, path).facts->gaps.number);
    snprintf(text, sizeof(text), "%s", words);
    return text;
}

TEST(a_job_whose_times_leap_is_late_and_its_times_come_from_cpu_stat)
{
    const char *machine = make_small_machine();
    SCENE(scene, machine, "[cgroup]\n/*\ncs\n");
    ENGINE(engine);
    uint64_t id = make_cgroup(machine, "/a");
    const struct facts *facts;

    apply(engine, scene);
    assert_string_equal(gaps_of(engine, "/a"), "");
    fake_advance(fake_cgroup_counter(SWITCHES, 0, id), 5, 86400000, 100);
    set_cgroup_usage(machine, "/a", 3000);
    assert_string_equal(gaps_of(engine, "/a"), "late");
    run(id, SWITCHES, 0, 2);
    assert_string_equal(gaps_of(engine, "/a"), "late");
    facts = job_at(engine, "/a").facts;
    assert_int_in_range(facts->cputime.number, 100 * MILLISECOND, 101 * MILLISECOND);
    assert_int_in_range(facts->missed.number, 2 * MILLISECOND, 3 * MILLISECOND);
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
    hear_news(engine);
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
    hear_news(engine);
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

TEST(a_life_that_is_met_before_its_own_news_counts_once)
{
    const char *machine = make_small_machine();
    SCENE(scene, machine, "[cgroup]\n/*\ncs\n");
    ENGINE(engine);

    apply(engine, scene);
    make_cgroup(machine, "/a");
    remove_cgroup(machine, "/a");
    make_cgroup(machine, "/a");

    /* The first cgroup's two events take a step each, and lead to the second one's directory. */
    follow_notice_news(follower_of(engine));
    follow_work(follower_of(engine), 0);
    follow_work(follower_of(engine), 0);
    remove_cgroup(machine, "/a");
    hear_news(engine);
    assert_int_equal(follow_report(follower_of(engine)).n_followed, 0);
    assert_int_equal(job_at(engine, "/a").earlier->lives.number, 1);
}

TEST(a_job_that_has_had_a_task_is_late_though_cpu_stat_is_0)
{
    const char *machine = make_small_machine();
    SCENE(scene, machine, "[cgroup]\n/*\ncs\n");
    ENGINE(engine);

    make_cgroup(machine, "/idle");
    make_cgroup(machine, "/visited");
    put(machine, "sys/fs/cgroup/visited/pids.peak", "1\n");
    apply(engine, scene);
    assert_string_equal(gaps_of(engine, "/idle"), "");
    assert_string_equal(gaps_of(engine, "/visited"), "late");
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
        cmocka_unit_test_setup(a_life_that_is_met_before_its_own_news_counts_once, start_clock),
        cmocka_unit_test_setup(a_job_that_has_had_a_task_is_late_though_cpu_stat_is_0, start_clock),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
