// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/metrics.h"
#include "follow/internal.h"

void check_holds(const char *text, const char *part, const char *file, int at)
{
    if (!text || !strstr(text, part))
        _assert_string_equal(text ? text : "(null)", part, file, at);
}

void check_cpus(const struct cpuset *set, const char *expected, const char *file, int at)
{
    AUTO_FREE char *text = cpuset_format(set);

    _assert_string_equal(text, expected, file, at);
}

void check_said(const struct diags *diags, enum severity severity, unsigned line, const char *part,
                const char *file, int at)
{
    AUTO_FREE char *said = NULL;

    ARRAY_FOREACH (diag, diags->items, diags->count)
        if (diag->severity == severity && diag->origin.line == line)
            text_append(&said, " / ", "%s", diag->text);
    check_holds(said, part, file, at);
}

struct scene *scene_new(const char *machine, const char *text)
{
    struct scene *scene = xcalloc(1, sizeof(*scene));
    struct config *config = config_parse("test.conf", text, strlen(text), &scene->diags);

    assert_non_null(getenv("MACHINES"));
    scene->root.prefix = xasprintf("%s/%s", getenv("MACHINES"), machine);
    scene->host = host_scan(&scene->root);
    scene->plan = plan_build(config, scene->host, &(struct plan_options){0}, &scene->diags);
    config_free(config);
    return scene;
}

void scene_free(struct scene **scene)
{
    plan_free((*scene)->plan);
    host_free((*scene)->host);
    diags_clear(&(*scene)->diags);
    free((char *) (*scene)->root.prefix);
    free(*scene);
}

void put_bytes(const char *machine, const char *name, const void *bytes, size_t size, off_t offset,
               int flags)
{
    AUTO_FREE char *path = xasprintf("%s/%s/%s", getenv("MACHINES"), machine, name);
    AUTO_CLOSE int fd = -1;

    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }
    fd = open(path, O_WRONLY | O_CREAT | flags, 0644);
    assert_int_equal(pwrite(fd, bytes, size, offset), size);
}

void put(const char *machine, const char *name, const char *text)
{
    put_bytes(machine, name, text, strlen(text), 0, O_TRUNC);
}

const char *make_small_machine(void)
{
    static char name[64];
    static unsigned serial;

    snprintf(name, sizeof(name), "small-%d-%u", getpid(), serial++);
    put(name, "sys/devices/system/cpu/online", "0-1");
    put(name, "sys/fs/cgroup/cgroup.controllers", "");
    return name;
}

uint64_t make_cgroup(const char *machine, const char *path)
{
    AUTO_FREE char *full = xasprintf("%s/%s/sys/fs/cgroup%s", getenv("MACHINES"), machine, path);
    AUTO_FREE char *peak = xasprintf("sys/fs/cgroup%s/pids.peak", path);
    struct stat status;

    assert_int_equal(mkdir(full, 0755), 0);
    assert_int_equal(stat(full, &status), 0);
    put(machine, peak, "0\n");
    set_cgroup_usage(machine, path, 0);
    return status.st_ino;
}

void set_cgroup_usage(const char *machine, const char *path, uint64_t microseconds)
{
    AUTO_FREE char *name = xasprintf("sys/fs/cgroup%s/cpu.stat", path);
    AUTO_FREE char *text = xasprintf("usage_usec %" PRIu64 "\nuser_usec 0\n", microseconds);

    put(machine, name, text);
}

/* The last one removed stays open, or the file system would give its inode number to the next. */
void remove_cgroup(const char *machine, const char *path)
{
    AUTO_FREE char *full = xasprintf("%s/%s/sys/fs/cgroup%s", getenv("MACHINES"), machine, path);
    static int removed = -1;

    close_fd(&removed);
    removed = open(full, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    assert_int_equal(unlinkat(removed, "cpu.stat", 0), 0);
    assert_int_equal(unlinkat(removed, "pids.peak", 0), 0);
    assert_int_equal(rmdir(full), 0);
}

struct engine *engine_with_follower(void)
{
    struct engine *engine = engine_new((struct engine_options){0});

    metric_defs_init();
    follower_new(engine, merge_facts);
    return engine;
}

struct follower *follower_of(const struct engine *engine)
{
    return engine->follower;
}

/* A follower lives until the process ends, but each user may have only a few inotify instances. */
void engine_release(struct engine **engine)
{
    static struct follower **followers;
    static size_t n_followers;
    struct follower *follower = follower_of(*engine);

    engine_free(*engine);
    if (!follower)
        return;
    finder_clear(&follower->finder);
    *ARRAY_APPEND(followers, n_followers) = follower;
}

void hear_news(struct engine *engine)
{
    follow_notice_news(follower_of(engine));
    while (follow_deadline(follower_of(engine)) == 0)
        follow_work(follower_of(engine), 0);
}

void apply(struct engine *engine, struct scene *scene)
{
    engine_apply(engine, scene->plan);
    while (engine_deadline(engine) == 0)
        engine_work(engine, 0, &scene->diags);
    if (follower_of(engine))
        hear_news(engine);
}

void set_paused(struct engine *engine, bool is_paused)
{
    while (!follow_pause(follower_of(engine), is_paused ? &whole_machine : &(struct cpuset){0}, 0))
        continue;
}

struct series *series_in(const struct engine *engine, enum scope scope, const char *name)
{
    struct series *series = engine_find(engine, scope, SERIES_EVENT, name);

    series = series ? series : engine_find(engine, scope, SERIES_DERIVED, name);
    assert_string_equal(series ? series->name : "(no series)", name);
    return series;
}

int64_t fetch_count(struct engine *engine, struct series *event, int instance)
{
    uint64_t value;

    series_want(event);
    engine_read(engine);
    return series_count(event, instance, &value) ? (int64_t) value : NO_VALUE;
}

double fetch_total(struct engine *engine, struct series *derived, int instance)
{
    double value;

    series_want(derived);
    engine_read(engine);
    return series_sum(derived, instance, &value) ? value : NO_VALUE;
}

const struct plan_event *planned(const struct scene *scene, const char *name)
{
    const struct plan_event *event = map_get(&scene->plan->events.by_name, name);

    assert_string_equal(event ? name : "(not planned)", name);
    return event;
}

size_t count_own_derived(const struct scene *scene)
{
    size_t count = 0;

    ARRAY_FOREACH (derived, scene->plan->derived, scene->plan->n_derived)
        count += !(*derived)->is_builtin;
    return count;
}

char *text_of(const char *path)
{
    char *text = NULL;
    size_t length;

    assert_int_equal(file_read(path, FILE_NO_WAIT, CONFIG_MAX_FILE, &text, &length), 0);
    return text;
}
