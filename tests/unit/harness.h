// SPDX-License-Identifier: GPL-2.0-or-later
/* What the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* cmocka's is a macro, and ours is a function. */

#ifndef assert_int_in_range /* cmocka 2 gave it this name. */
#define assert_int_in_range assert_in_range
#endif

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "counter/set.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_holds(text, part) check_holds(text, part, __FILE__, __LINE__)
#define assert_cpus(set, expected) check_cpus(set, expected, __FILE__, __LINE__)
#define assert_said(diags, severity, line, part)                                                   \
    check_said(diags, severity, line, part, __FILE__, __LINE__)

void check_holds(const char *text, const char *part, const char *file, int at);
void check_cpus(const struct cpuset *set, const char *expected, const char *file, int at);
void check_said(const struct diags *diags, enum severity severity, unsigned line, const char *part,
                const char *file, int at);

/* A file, planned for one of the machines in tests/machines. */
struct scene {
    struct sysroot root;
    struct host *host;
    struct plan *plan;
    struct diags diags;
};

#define SCENE(name, machine, text) AUTO(scene_free) struct scene *name = scene_new(machine, text)

struct scene *scene_new(const char *machine, const char *text);
void scene_free(struct scene **scene);

/* Makes the counters match the scene's plan, in the smallest slices. */
void apply(struct counter_set *set, struct scene *scene);

/* Fails the test if there is no such event. */
const struct plan_event *planned(const struct scene *scene, const char *name);

/* Those that the file defines. */
size_t count_own_derived(const struct scene *scene);
