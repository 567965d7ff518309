// SPDX-License-Identifier: GPL-2.0-or-later
/* A life's account: its owner, its allocation, its waits, its memory and its I/O. */
#include "follow/internal.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "base/lack.h"

enum {
    /* Its launcher may run anywhere for one part in so many of its time, and the job be confined.
     */
    LAUNCHER_PARTS = 20,

    /* Other jobs may use one part in so many of a CPU, and it still have the machine to itself. */
    BYSTANDER_PARTS = 100,
};

static struct fact number_if(bool is_known, uint64_t number)
{
    return (struct fact){is_known, .number = number};
}

static void lack_unless(struct life *life, bool has, enum job_lack lack)
{
    if (!has)
        life->facts.lacks.number |= 1U << lack;
}

static void set_memory(struct life *life, const struct cgroup_controls *controls)
{
    struct facts *facts = &life->facts;
    bool has = controls->has_memory;

    facts->memory_current = number_if(has, controls->memory_current);
    facts->memory_peak =
        number_if(has && controls->memory_peak != CGROUP_NO_VALUE, controls->memory_peak);
    facts->memory_limit =
        number_if(has && controls->memory_limit != CGROUP_NO_VALUE, controls->memory_limit);
    facts->oom_kills = number_if(has, controls->oom_kills);
    lack_unless(life, has || controls->is_unread, LACK_MEMCG);
    lack_unless(life, !has || facts->memory_peak.is_known, LACK_KERNEL);
}

/* A counter never falls, though the kernel may report a wait's cause before the wait. */
static void raise_to(struct fact *fact, bool is_known, uint64_t number)
{
    *fact = number_if(is_known, MAX(fact->number, number));
}

/*
 * While the job's own quota held it back, its CPU was idle or another's. So the kernel's figure for
 * that comes out of those two. What is left of the idle time went to waking the CPU, and is its
 * own.
 */
static void set_ready_waits(struct life *life, const struct cgroup_entry *entry,
                            const struct cgroup_controls *controls)
{
    struct facts *facts = &life->facts;
    const uint64_t *sums = life->sums;
    bool is_known = entry->has_waits && !controls->is_unread;
    uint64_t held = life->throttled - life->throttled_unseen;
    uint64_t idle = sums[SUM_IDLE] - MIN(sums[SUM_IDLE], held);

    held -= sums[SUM_IDLE] - idle;
    raise_to(&facts->wait_throttled, is_known, controls->throttled + sums[SUM_HELD]);
    is_known &= !entry->is_between;
    raise_to(&facts->wait_own, is_known, sums[SUM_OWN] + idle);
    raise_to(&facts->wait_others, is_known, sums[SUM_OTHERS] - MIN(sums[SUM_OTHERS], held));
    lack_unless(life, !entry->is_between, LACK_NESTED);
}

static void set_measured(const struct follower *follower, struct life *life,
                         const struct cgroup_entry *entry)
{
    struct facts *facts = &life->facts;
    bool has_psi = follower->engine->plan->host->has_psi;

    facts->wait_io =
        number_if(entry->has_waits, life->sums[SUM_IO] + (has_psi ? 0 : life->sums[SUM_MEMORY]));
    facts->wait_memory = number_if(entry->has_waits && has_psi, life->sums[SUM_MEMORY]);
    facts->read_bytes = number_if(entry->has_io, life->sums[SUM_READ]);
    facts->write_bytes = number_if(entry->has_io, life->sums[SUM_WRITTEN]);
    if (facts->uid.number == 0)
        facts->uid = number_if(entry->first_ran_at > 0, entry->uid);
    facts->sole_user = number_if(true, entry->has_other_users ? 0 : facts->uid.number);
    lack_unless(life, has_psi, LACK_PSI);
    lack_unless(life, entry->has_waits && entry->has_io, LACK_KERNEL);
    lack_unless(life, entry->first_ran_at > 0, LACK_UNRUN);
}

static struct cpuset online_in(const struct cgroup_mask *mask, const struct cpuset *online)
{
    struct cpuset cpus = {0};

    CPUSET_FOREACH (cpu, online)
        if (cpu < CGROUP_MAX_ROWS && (mask->words[cpu / 64] >> cpu % 64 & 1))
            cpuset_add(&cpus, cpu);
    return cpus;
}

/* The CPUs that its cpuset or its tasks were confined to. None if they could run anywhere. */
static struct cpuset find_confines(const struct topology *topology,
                                   const struct cgroup_entry *entry,
                                   const struct cgroup_controls *controls)
{
    /* A scheduler's own processes are root's, and are often free where the user's are not. */
    const struct cgroup_affinity *affinity = &entry->affinity[entry->uid != 0];
    AUTO(cpuset_clear) struct cpuset usual = cpuset_without(&topology->online, &topology->isolated);
    struct cpuset cpus = online_in(&controls->cpuset, &topology->online);

    if (controls->has_cpuset && (controls->is_cpuset_own || !cpuset_has_all(&cpus, &usual)))
        return cpus;
    cpuset_clear(&cpus);
    if (affinity->time[false] * LAUNCHER_PARTS <= affinity->time[true])
        cpus = online_in(&affinity->cpus, &topology->online);
    return cpus;
}

static bool had_company(const struct cgroup_entry *entry)
{
    uint64_t until = entry->removed_at > 0 ? entry->removed_at : clock_now();
    uint64_t own = entry->sums[SUM_CPUTIME] + entry->sums[SUM_MISSED];

    return entry->all_jobs_time[1] >
           entry->all_jobs_time[0] + own + (until - entry->first_ran_at) / BYSTANDER_PARTS;
}

static void set_allocation(const struct follower *follower, struct life *life,
                           const struct cgroup_entry *entry, const struct cgroup_controls *controls)
{
    const struct topology *topology = &follower->engine->plan->host->topology;
    AUTO(cpuset_clear) struct cpuset cpus = find_confines(topology, entry, controls);
    bool is_confined = cpus.n_ranges > 0, is_known = !controls->is_unread;
    AUTO(cpuset_clear) struct cpuset cores = {0};
    double count;

    if (!is_confined)
        cpus = cpuset_copy(&topology->online);
    count = (double) cpuset_count(&cpus);
    life->has_own_cpus = true;
    if (controls->has_cpu && controls->quota != CGROUP_NO_VALUE &&
        (double) controls->quota < count * (double) controls->period) {
        count = (double) controls->quota / (double) controls->period;
        life->has_own_cpus = is_confined;
    } else if (!is_confined && (entry->first_ran_at == 0 || had_company(entry))) {
        lack_unless(life, entry->first_ran_at == 0, LACK_SHARED);
        is_known = false;
    }
    if (cpuset_next(&topology->online, CGROUP_MAX_ROWS - 1) >= 0) {
        lack_unless(life, false, LACK_KERNEL);
        is_known = false;
    }
    life->has_own_cpus &= is_known;
    cores = domains_pick(&topology->units[UNIT_CORE], &cpus, 0);
    life->facts.cores =
        number_if(is_known && count == (double) cpuset_count(&cpus), cpuset_count(&cores));
    life->facts.cpus = (struct fact){is_known, .real = count};
    fact_set_text(&life->facts.cpuset, is_known ? cpuset_format(&cpus) : NULL);
}

void account_join(const struct follower *follower, struct life *life)
{
    AUTO_CLOSE int directory = life_open_directory(follower, life);
    uint64_t throttled = MAX(life->throttled, controls_read(directory).throttled);

    life->throttled_unseen += throttled - life->throttled;
    life->throttled = throttled;
}

/* crun's child goes before its scope, so the last reading stays. */
static void read_crun_child(struct life *life, int directory)
{
    AUTO_CLOSE int child = openat(directory, CGROUP_CRUN_CHILD, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct cgroup_controls controls;

    if (child < 0)
        return;
    controls = controls_read(child);
    if (!controls.is_unread)
        life->crun_child = controls;
}

/* With BPF, only a running container costs a look at the files. */
static struct cgroup_controls find_controls(const struct follower *follower, struct life *life,
                                            const struct cgroup_entry *entry)
{
    struct cgroup_controls controls = entry->controls;
    const struct fact *child = &life->facts.first_child;

    if (controls.is_unread ||
        (entry->removed_at == 0 && child->is_known && text_equal(child->text, CGROUP_CRUN_CHILD))) {
        AUTO_CLOSE int directory = life_open_directory(follower, life);

        if (controls.is_unread)
            controls = controls_read(directory);
        read_crun_child(life, directory);
        cgroup_tighten(&controls, cgroup_limits_of(&life->crun_child));
    }
    return controls;
}

void account_update(const struct follower *follower, struct life *life,
                    const struct cgroup_entry *entry)
{
    static const struct cgroup_entry no_entry = {.controls.is_unread = true};
    const struct cgroup_entry *known = entry ? entry : &no_entry;
    struct cgroup_controls controls = find_controls(follower, life, known);

    life->throttled = MAX(life->throttled, controls.throttled);
    life->facts.lacks.number &= 1U << LACK_ROOM;
    lack_unless(life, entry, LACK_BPF);
    lack_unless(life, !controls.is_unread, LACK_GONE);
    set_memory(life, &controls);
    set_allocation(follower, life, known, &controls);
    if (entry) {
        set_measured(follower, life, entry);
        set_ready_waits(life, entry, &controls);
    } else {
        life->facts.wait_throttled =
            number_if(controls.has_cpu, MAX(controls.throttled, life->crun_child.throttled));
    }
}

/* The kernel adds up memory.stat only when the file is read, so BPF would see stale numbers. */
void account_update_anon(const struct follower *follower, struct life *life)
{
    AUTO_CLOSE int directory =
        life->facts.memory_current.is_known ? life_open_directory(follower, life) : -ENOENT;
    AUTO_FREE char *text = directory < 0 ? NULL : cgroup_read_text(directory, "memory.stat");
    uint64_t sum = 0, bytes;
    int n_found = 0;

    for (char *rest = text, *line; n_found < 2 && (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, " ");

        if ((text_equal(name, "anon") || text_equal(name, "shmem")) && line &&
            parse_u64(line, &bytes) == 0) {
            sum += bytes;
            n_found++;
        }
    }
    life->facts.memory_anon = number_if(n_found == 2, sum);
}
