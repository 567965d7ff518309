// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness.h"

#include <math.h>

#include "engine/tally.h"

#define MS UINT64_C(1000000)

static uint64_t add(struct tally *tally, uint64_t value, uint64_t enabled_ms, uint64_t running_ms)
{
    tally_add(tally, &(struct perf_reading){value, enabled_ms * MS, running_ms * MS});
    return tally_count(tally);
}

TEST(a_full_time_count_is_exact_beyond_what_a_double_holds)
{
    struct tally tally = {0};

    assert_true(add(&tally, (UINT64_C(1) << 60) + 1, 1000, 1000) == (UINT64_C(1) << 60) + 1);
}

TEST(each_interval_is_scaled_by_its_own_duty)
{
    struct tally tally = {0};

    assert_int_equal(add(&tally, 1000, 1000, 100), 10000);
    /* Scaling the totals would give 1001 * 2000 / 1100, which is a fall. */
    assert_int_equal(add(&tally, 1001, 2000, 1100), 10001);
}

TEST(fractions_are_carried)
{
    struct tally tally = {0};

    for (uint64_t i = 1; i <= 1000; i++)
        add(&tally, i, 300 * i, 200 * i);
    assert_int_equal(tally_count(&tally), 1500);
}

TEST(a_step_back_is_discarded)
{
    struct tally tally = {0};

    assert_int_equal(add(&tally, 1000, 10000, 10000), 1000);
    assert_int_equal(add(&tally, 990, 20000, 20000), 1000);
    assert_int_equal(add(&tally, 1500, 30000, 30000), 1500);
    assert_int_equal(add(&tally, 1600, 40000, 29000), 1500);
    assert_int_equal(add(&tally, 1700, 50000, 50000), 1700);
}

TEST(a_counter_that_was_reset_counts_on)
{
    struct tally tally = {0};

    add(&tally, 1000000, 1000, 1000);
    assert_int_equal(add(&tally, 10, 2000, 2000), 1000000);
    assert_int_equal(add(&tally, 20, 3000, 3000), 1000000);
    assert_int_equal(add(&tally, 30, 4000, 4000), 1000010);
}

TEST(a_true_wrap_adds_its_small_difference)
{
    struct tally tally = {.last = {UINT64_MAX - 4, 0, 0}};

    assert_int_equal(add(&tally, 5, 1000, 1000), 10);
}

TEST(a_long_wait_is_starvation_until_the_counter_runs)
{
    struct tally tally = {0};

    add(&tally, 100, 100, 100);
    add(&tally, 100, 600, 100);
    assert_false(tally_is_starved(&tally));
    add(&tally, 100, 1100, 100);
    assert_true(tally_is_starved(&tally));
    assert_int_equal(add(&tally, 200, 1200, 200), 200);
    assert_false(tally_is_starved(&tally));
}

TEST(the_first_moments_after_a_long_wait_do_not_stand_for_all_of_it)
{
    struct tally tally = {0};
    uint64_t count = 0;

    add(&tally, 0, 600000, 0);
    for (uint64_t ms = 1; ms <= 10000; ms++)
        add(&tally, count += ms <= 3 ? 2000 : 1000, 600000 + ms, ms);
    assert_int_equal(tally_count(&tally), count);
}

static uint64_t random_below(uint64_t limit)
{
    return ((uint64_t) lrand48() << 31 | (uint64_t) lrand48()) % limit;
}

TEST(whatever_the_readings_the_total_never_falls_nor_is_below_the_raw_count)
{
    for (long seed = 0; seed < 200; seed++) {
        struct perf_reading reading = {0};
        struct tally tally = {0};
        uint64_t raw = 0, previous = 0;

        srand48(seed);
        for (int i = 0; i < 1000; i++) {
            uint64_t enabled = random_below(UINT64_C(1) << random_below(36));
            uint64_t running = random_below(4) == 0 ? 0 : random_below(enabled + 1);
            uint64_t count = random_below(4 * running + 1);

            reading.value += count;
            reading.enabled += enabled;
            reading.running += running;
            raw += count;
            tally_add(&tally, &reading);
            if (random_below(20) == 0 && reading.value > 0)
                tally_add(&tally, &(struct perf_reading){random_below(reading.value),
                                                         reading.enabled, reading.running});
            if (random_below(50) == 0) {
                tally_restart(&tally);
                reading = (struct perf_reading){0};
            }
            assert_int_in_range(tally_count(&tally), previous > raw ? previous : raw,
                                4 * tally.raw.enabled);
            previous = tally_count(&tally);
        }
    }
}

TEST(at_full_duty_the_total_is_exact_from_any_start_however_it_is_read)
{
    for (long seed = 0; seed < 200; seed++) {
        struct perf_reading reading;
        struct tally tally = {0};
        uint64_t truth = 0;

        srand48(seed);
        reading = tally.last = (struct perf_reading){.value = -random_below(UINT64_C(1) << 60)};
        for (int i = 0; i < 1000; i++) {
            uint64_t count = random_below(UINT64_C(1) << random_below(60));

            reading.value += count;
            reading.running = reading.enabled += random_below(100 * MS);
            truth += count;
            tally_add(&tally, &reading);
            assert_true(tally_count(&tally) == truth);
        }
    }
}

TEST(a_steady_rate_is_recovered_at_any_duty_and_any_times_of_reading)
{
    for (long seed = 0; seed < 100; seed++) {
        struct tally tally = {0};
        uint64_t running = 0, n_events, n_counters, longest_gap;

        srand48(seed);
        n_events = 2 + random_below(30);
        n_counters = 1 + random_below(n_events);
        longest_gap = UINT64_C(1) << random_below(11);
        for (uint64_t now = 1, next_read = 1; now <= 30000; now++) {
            running += now / 4 % n_events < n_counters;
            if (now < next_read && now < 30000)
                continue;
            add(&tally, running * 1000, now, running);
            next_read = now + 1 + random_below(longest_gap);
        }
        assert_int_in_range(tally_count(&tally), 29700000, 30000000);
    }
}

/* 12 events on 7 counters, rotated every 4 ms, counting 1000 a millisecond. */
TEST(the_estimate_does_not_depend_on_how_often_it_is_read)
{
    static const uint64_t gaps[] = {1, 10, 100, 1000};

    ARRAY_FOREACH (gap, gaps, ARRAY_SIZE(gaps)) {
        struct tally tally = {0};
        uint64_t running = 0, previous = 0;

        for (uint64_t now = 1; now <= 10000; now++) {
            running += now / 4 % 12 < 7;
            if (now % *gap != 0)
                continue;
            assert_true(add(&tally, running * 1000, now, running) >= previous);
            previous = tally_count(&tally);
        }
        assert_int_in_range(previous, 9950000, 10050000);
    }
}

TEST(a_second_of_running_is_not_scaled_over_an_hour_of_starvation)
{
    struct tally tally = {0};
    struct gap gap = tally_add(&tally, &(struct perf_reading){5000, 3601000 * MS, 1000 * MS});

    assert_int_equal(tally_count(&tally), 5000);
    assert_int_equal(gap.cause, GAP_STARVED);
    assert_int_equal(gap.length, 3600000 * MS);
    assert_false(tally_is_known(&tally));
    assert_int_equal(add(&tally, 6000, 3602000, 2000), 6000);
    assert_true(tally_is_known(&tally));
    assert_int_equal(add(&tally, 7000, 3603000, 2500), 8000);
}

TEST(a_count_that_has_fallen_is_unknown_and_then_a_gap)
{
    struct tally tally = {0};

    add(&tally, 1000, 1000, 1000);
    add(&tally, 10, 2000, 2000);
    assert_false(tally_is_known(&tally));
    assert_int_equal(tally_add(&tally, &(struct perf_reading){20, 3000 * MS, 3000 * MS}).length,
                     2000 * MS);
    add(&tally, 30, 4000, 4000);
    assert_true(tally_is_known(&tally));
}

TEST(a_wait_that_follows_the_load_is_a_gap_and_is_never_scaled)
{
    struct tally tally = {.may_be_crowded = true};
    struct gap gap = tally_add(&tally, &(struct perf_reading){1000, 100 * MS, 100 * MS - 5000});

    assert_int_equal(gap.cause, GAP_NONE); /* Five microseconds are the skew of a read. */
    gap = tally_add(&tally, &(struct perf_reading){1800, 1100 * MS, 1040 * MS - 5000});
    assert_int_equal(gap.cause, GAP_CROWDED);
    assert_int_equal(gap.length, 60 * MS);
    assert_int_equal(tally_count(&tally), 1800);
    assert_true(isnan(tally_growth(&tally, &(struct perf_reading){0})));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_time_count_is_exact_beyond_what_a_double_holds),
        cmocka_unit_test(each_interval_is_scaled_by_its_own_duty),
        cmocka_unit_test(fractions_are_carried),
        cmocka_unit_test(a_step_back_is_discarded),
        cmocka_unit_test(a_counter_that_was_reset_counts_on),
        cmocka_unit_test(a_true_wrap_adds_its_small_difference),
        cmocka_unit_test(a_long_wait_is_starvation_until_the_counter_runs),
        cmocka_unit_test(the_first_moments_after_a_long_wait_do_not_stand_for_all_of_it),
        cmocka_unit_test(whatever_the_readings_the_total_never_falls_nor_is_below_the_raw_count),
        cmocka_unit_test(at_full_duty_the_total_is_exact_from_any_start_however_it_is_read),
        cmocka_unit_test(a_steady_rate_is_recovered_at_any_duty_and_any_times_of_reading),
        cmocka_unit_test(the_estimate_does_not_depend_on_how_often_it_is_read),
        cmocka_unit_test(a_second_of_running_is_not_scaled_over_an_hour_of_starvation),
        cmocka_unit_test(a_count_that_has_fallen_is_unknown_and_then_a_gap),
        cmocka_unit_test(a_wait_that_follows_the_load_is_a_gap_and_is_never_scaled),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
