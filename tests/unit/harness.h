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

#include "follow/follow.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#undef fail_msg
#define fail_msg(...) (print_error(__VA_ARGS__), _fail(__FILE__, __LINE__))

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
    const struct plan *plan;
    struct diags diags;
};

#define SCENE(name, machine, text) AUTO(scene_free) struct scene *name = scene_new(machine, text)

struct scene *scene_new(const char *machine, const char *text);
void scene_free(struct scene **scene);

/* Writes under $MACHINES/MACHINE, making any directories on the way. */
void put_bytes(const char *machine, const char *name, const void *bytes, size_t size, off_t offset,
               int flags);
void put(const char *machine, const char *name, const char *text);

/* Makes a private machine with CPUs 0 and 1 and a cgroup v2 mount, and returns its name. */
const char *make_small_machine(void);

/* Both take a path such as /job. A cgroup's id is its directory's inode number. */
uint64_t make_cgroup(const char *machine, const char *path);
void remove_cgroup(const char *machine, const char *path);
void set_cgroup_usage(const char *machine, const char *path, uint64_t microseconds);

/* An engine with a follower. */
#define ENGINE(name) AUTO(engine_release) struct engine *name = engine_with_follower()

struct engine *engine_with_follower(void);
struct follower *follower_of(const struct engine *engine);
void engine_release(struct engine **engine);

/* These work in the smallest slices, until there is nothing left to do. */
void apply(struct engine *engine, struct scene *scene);
void hear_news(struct engine *engine);
void set_paused(struct engine *engine, bool is_paused);

/* The event of that name, or else the derived event. Fails the test if there is neither. */
struct series *series_in(const struct engine *engine, enum scope scope, const char *name);

#define NO_VALUE (-1)

/* Reads the series, and gives one instance's value. */
int64_t fetch_count(struct engine *engine, struct series *event, int instance);
double fetch_total(struct engine *engine, struct series *derived, int instance);

/* Fails the test if there is no such event. */
const struct plan_event *planned(const struct scene *scene, const char *name);

/* Those that the file defines. */
size_t count_own_derived(const struct scene *scene);

/* The text of a file of the project's, such as perfevent.conf. */
char *text_of(const char *path);
