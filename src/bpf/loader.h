// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads the BPF programs, and works their maps. Without BPF, none.c stands in. */
#pragma once

#include "base/text.h"
#include "bpf/maps.h"
#include "os/perf.h"

extern const bool bpf_is_built;

/* Each load starts by listening. After one that failed, the complaint quotes why, or is NULL. */
void bpf_start_listening(void);
char *bpf_take_complaint(void);

/*
 * read.bpf.c reads many perf counters with one interrupt for each CPU, where a plain read() takes
 * one for each counter. A NULL batch reads nothing.
 */
struct batch;

/* The batch can hold the descriptors below n_slots. */
int batch_load(size_t n_slots, struct batch **ret);
void batch_free(struct batch *batch);
void batch_add(struct batch *batch, int fd);

/* True if the batch had the counter, which the kernel then keeps alive a little longer. */
bool batch_remove(struct batch *batch, int fd);

/* Queue each counter once, run, and then take each. One that gives no result needs a read(). */
void batch_queue(struct batch *batch, int fd, int cpu);
void batch_run(struct batch *batch);
bool batch_take(struct batch *batch, int fd, struct perf_reading *ret);

/* cgroup_watch.bpf.c, which gives new cgroups entries, and cgroup_count.bpf.c, which fills them. */
struct cgroup_bpf;

/*
 * The programs then run at each context switch. Until a filter is set, no cgroup gets an entry. A
 * kernel that refuses them may still take them if they are not to read counters.
 */
int cgroup_bpf_load(bool reads_counters, struct cgroup_bpf **ret);
void cgroup_bpf_free(struct cgroup_bpf *bpf);

/* The globs are as fnmatch() takes them. `root` is the id of the cgroup that they start from. */
void cgroup_bpf_set_filter(struct cgroup_bpf *bpf, uint64_t root, const struct strings *globs);

/* A task that may run on fewer CPUs than this is confined. */
void cgroup_bpf_set_online(struct cgroup_bpf *bpf, size_t n_cpus);

/* Gives a slot its counter on one CPU. Only what the counter gains after a flush is credited. */
int cgroup_bpf_add_counter(struct cgroup_bpf *bpf, unsigned slot, int cpu, int fd);
void cgroup_bpf_remove_counter(struct cgroup_bpf *bpf, unsigned slot, int cpu);

/* The nanoseconds that it takes to read the slot's counter on that CPU, or 0. */
uint32_t cgroup_bpf_time_slot(struct cgroup_bpf *bpf, unsigned slot, int cpu);

/* Sets the slot to 0 in every entry. It must have no counters, and the CPUs must be flushed. */
void cgroup_bpf_clear_slot(struct cgroup_bpf *bpf, unsigned slot);

/* What is expected of each CPU, by number. A change holds at once, also for the slice under way. */
struct cgroup_cpu *cgroup_bpf_cpus(struct cgroup_bpf *bpf);

/* Brings the entries up to date with one CPU. Returns a bit for each slot that is counting. */
uint32_t cgroup_bpf_flush(struct cgroup_bpf *bpf, int cpu);

/* Brings the entries up to date with the waits for I/O and memory that have not ended. */
void cgroup_bpf_charge_blocks(struct cgroup_bpf *bpf);

/*
 * For a cgroup that got no entry when it was made. A CPU is sure to credit it only after a flush.
 * -EEXIST if it has one, and -E2BIG if there is no room.
 */
int cgroup_bpf_add(struct cgroup_bpf *bpf, uint64_t id, bool is_users);
void cgroup_bpf_remove(struct cgroup_bpf *bpf, uint64_t id);

/* It has no controls of a cgroup that still exists. */
int cgroup_bpf_read(const struct cgroup_bpf *bpf, uint64_t id, struct cgroup_entry *ret);

/*
 * Reads up to CGROUP_BPF_BATCH entries, and returns a bit for each that was there. The slots that
 * have never had a counter are left as they are.
 */
uint32_t cgroup_bpf_read_batch(struct cgroup_bpf *bpf, const uint64_t *ids, size_t count,
                               struct cgroup_entry *const *ret);

/* NULL if it has none. */
struct cgroup_details *cgroup_bpf_read_details(const struct cgroup_bpf *bpf, uint64_t id,
                                               size_t *ret_n_rows);

/* A descriptor that is readable while a notice waits. */
int cgroup_bpf_notice_fd(const struct cgroup_bpf *bpf);

/* NULL if there is none. It holds until the next call, and its path is empty if it has none. */
const struct cgroup_notice *cgroup_bpf_next_notice(struct cgroup_bpf *bpf);
