// SPDX-License-Identifier: GPL-2.0-or-later
/* The checks of one CPU's counts: instructions, cycles and page faults. */
#include "tools/verify/verify.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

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
static int spin(void *context)
{
    uint64_t turns = TURNS_PER_STEP, chain = turns;

    (void) context;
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
    return 0;
}

#else
#define spin NULL
#endif

const struct workload instructions_workload = {
    .description = "a loop of known length",
    .unit = "instructions",
    .step = spin,
    .n_steps = LOOP_STEPS,
    .expected = (double) ((uint64_t) LOOP_STEPS * TURNS_PER_STEP * INSTRUCTIONS_PER_TURN),
    .tolerance = 0.02,
    .others_speed = 6, /* The loop retires one instruction a cycle, and a wide core up to six. */
};

/* No core runs the chain faster, but a busy thread on the same core can slow it. */
const struct workload cycles_workload = {
    .description = "a chain of operations that take a cycle each",
    .unit = "cycles",
    .step = spin,
    .n_steps = LOOP_STEPS,
    .expected = (double) ((uint64_t) LOOP_STEPS * TURNS_PER_STEP * CYCLES_PER_TURN),
    .above = 0.5,
    .tolerance = 0.02,
    .others_speed = 1,
};

static int touch_pages(void *context)
{
    const size_t page = (size_t) sysconf(_SC_PAGESIZE), size = page * PAGES_PER_STEP;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    (void) context;
    if (pages == MAP_FAILED)
        return -errno;

    /* One fault on a huge page would serve many. This fails only where there are none. */
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page)
        ((volatile char *) pages)[at] = 1;
    munmap(pages, size);
    return 0;
}

const struct workload page_faults_workload = {
    .description = "writes to fresh pages",
    .unit = "faults",
    .step = touch_pages,
    .n_steps = FAULT_STEPS,
    .expected = FAULT_STEPS * PAGES_PER_STEP,
    .tolerance = 0.02,
    .others_speed = 3, /* A fault is cheaper if it has no page to clear. */
};

int tap_open_workload(struct tap *tap, const char *scope, const struct workload *workload,
                      char **why)
{
    AUTO_FREE char *name = xasprintf("%sderived.%s", scope, workload->unit);

    if (!workload->step)
        return fail(why, -ENOSYS, "the loop is written only for x86-64 and arm64");
    if (workload == &page_faults_workload)
        return tap_open_page_faults(tap, scope, why);
    return tap_open(tap, name, why);
}

void check_cpu(struct check *check, const struct workload *workload)
{
    if (tap_open_workload(&check->tap, "", workload, &check->reason) == 0) {
        AUTO(cpuset_clear) struct cpuset cpus = tap_cpus(&check->tap);

        run_trials(check, workload, &cpus);
    } else if (workload != &page_faults_workload && workload->step && !check->host->has_core_pmu) {
        set_reason(&check->reason, "%s", NO_HARDWARE_PMU);
    }
}
