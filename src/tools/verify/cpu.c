// SPDX-License-Identifier: GPL-2.0-or-later
/* The checks of one CPU's counts: instructions, cycles and page faults. */
#include "tools/verify/internal.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each workload goes in steps, and looks for a signal before each. */
enum {
    LOOP_STEPS = 100,
    TURNS_PER_STEP = 160000,
    CYCLES_PER_TURN = 64,
    INSTRUCTIONS_PER_TURN = 66,

    FAULT_STEPS = 250,
    PAGES_PER_STEP = 1000,
};

#if defined(__x86_64__) || defined(__aarch64__)

/*
 * A turn is 64 operations that each wait a cycle for the one before, and two for the loop. They
 * take registers, since recent Intel cores add a constant in no time at all.
 */
static void spin(uint64_t turns)
{
    uint64_t chain = turns;

#ifdef __x86_64__
    __asm__ volatile("1: .rept 32; add %1, %0; xor %1, %0; .endr; sub $1, %1; jnz 1b"
                     : "+&r"(chain), "+&r"(turns)
                     :
                     : "cc");
#else
    __asm__ volatile("1: .rept 32; add %0, %0, %1; eor %0, %0, %1; .endr; subs %1, %1, 1; b.ne 1b"
                     : "+&r"(chain), "+&r"(turns)
                     :
                     : "cc");
#endif
}

static int run_loop(void *context, char **why)
{
    (void) context;
    for (int step = 0; step < LOOP_STEPS; step++) {
        if (signals_caught())
            return fail(why, -EINTR, "interrupted");
        spin(TURNS_PER_STEP);
    }
    return 0;
}

const struct workload *const instructions_workload = &(const struct workload){
    .description = "a loop of known length",
    .unit = "instructions",
    .run = run_loop,
    .expected = (double) ((uint64_t) LOOP_STEPS * TURNS_PER_STEP * INSTRUCTIONS_PER_TURN),
    .min_ratio = 1,
    .max_ratio = 1,
    .tolerance = 0.02,
    .others_speed = 6, /* The loop retires one instruction a cycle, and a wide core up to six. */
};

/* No core runs the chain faster, but a busy thread on the same core can slow it. */
const struct workload *const cycles_workload = &(const struct workload){
    .description = "a chain of operations that take a cycle each",
    .unit = "cycles",
    .run = run_loop,
    .expected = (double) ((uint64_t) LOOP_STEPS * TURNS_PER_STEP * CYCLES_PER_TURN),
    .min_ratio = 1,
    .max_ratio = 1.5,
    .tolerance = 0.02,
    .others_speed = 1,
};

#else
const struct workload *const instructions_workload = NULL, *const cycles_workload = NULL;
#endif

static int touch_pages(void *context, char **why)
{
    const size_t page = (size_t) sysconf(_SC_PAGESIZE), size = page * PAGES_PER_STEP;

    (void) context;
    for (int step = 0; step < FAULT_STEPS; step++) {
        char *pages;

        if (signals_caught())
            return fail(why, -EINTR, "interrupted");
        pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED)
            return fail(why, -errno, "cannot map %zu bytes: %s", size, strerror(errno));

        /* One fault on a huge page would serve many. This fails only where there are none. */
        madvise(pages, size, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < size; at += page)
            ((volatile char *) pages)[at] = 1;
        munmap(pages, size);
    }
    return 0;
}

const struct workload page_faults_workload = {
    .description = "writes to fresh pages",
    .unit = "faults",
    .run = touch_pages,
    .expected = FAULT_STEPS * PAGES_PER_STEP,
    .min_ratio = 1,
    .max_ratio = 1,
    .tolerance = 0.02,
    .others_speed = 3, /* A fault is cheaper if it has no page to clear. */
};

static void run_on_a_cpu(struct check *check, const struct workload *workload)
{
    AUTO(cpuset_clear) struct cpuset cpus = tap_cpus(&check->tap);

    run_trials(check, workload, &cpus);
}

static void check_loop(struct check *check, const struct workload *workload, const char *name)
{
    AUTO_FREE char *why = NULL;

    if (!workload)
        check->reason = xstrdup("the loop is written only for x86-64 and arm64");
    else if (tap_open(&check->tap, name, &why) == 0)
        run_on_a_cpu(check, workload);
    else
        check->reason = xstrdup(check->host->has_core_pmu ? why : NO_HARDWARE_PMU);
}

void check_instructions(struct check *check)
{
    check_loop(check, instructions_workload, "derived.instructions");
}

void check_cycles(struct check *check)
{
    check_loop(check, cycles_workload, "derived.cycles");
}

void check_page_faults(struct check *check)
{
    if (tap_open_page_faults(&check->tap, "", &check->reason) == 0)
        run_on_a_cpu(check, &page_faults_workload);
}
