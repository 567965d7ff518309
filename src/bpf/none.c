// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes the loaders' place in a build without BPF. Nothing loads, so the other calls do nothing. */
#include "bpf/loader.h"

#include <errno.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
// clang-format off
const bool bpf_is_built = false;
char *bpf_take_complaint(void) { return NULL; }

int batch_load(size_t n_slots, struct batch **ret) { return -ENOPKG; }
void batch_free(struct batch *batch) {}
void batch_add(struct batch *batch, int fd) {}
bool batch_remove(struct batch *batch, int fd) { return false; }
void batch_queue(struct batch *batch, int fd, int cpu) {}
void batch_run(struct batch *batch) {}
bool batch_take(struct batch *batch, int fd, struct perf_reading *ret) { return false; }

int cgroup_bpf_load(bool reads_counters, struct cgroup_bpf **ret) { return -ENOPKG; }
void cgroup_bpf_free(struct cgroup_bpf *bpf) {}
int cgroup_bpf_add_counter(struct cgroup_bpf *bpf, unsigned slot, int cpu, int fd) { return -ENOPKG; }
void cgroup_bpf_remove_counter(struct cgroup_bpf *bpf, unsigned slot, int cpu) {}
void cgroup_bpf_set_filter(struct cgroup_bpf *bpf, uint64_t root, const struct strings *globs) {}
void cgroup_bpf_set_online(struct cgroup_bpf *bpf, size_t n_cpus) {}
struct cgroup_details *cgroup_bpf_read_details(const struct cgroup_bpf *bpf, uint64_t id, size_t *ret_n_rows) { return NULL; }
uint32_t cgroup_bpf_time_slot(struct cgroup_bpf *bpf, unsigned slot, int cpu) { return 0; }
void cgroup_bpf_clear_slot(struct cgroup_bpf *bpf, unsigned slot) {}
struct cgroup_cpu *cgroup_bpf_cpus(struct cgroup_bpf *bpf) { return NULL; }
uint32_t cgroup_bpf_flush(struct cgroup_bpf *bpf, int cpu) { return 0; }
void cgroup_bpf_charge_blocks(struct cgroup_bpf *bpf) {}
int cgroup_bpf_add(struct cgroup_bpf *bpf, uint64_t id, bool is_users) { return -ENOPKG; }
void cgroup_bpf_remove(struct cgroup_bpf *bpf, uint64_t id) {}
int cgroup_bpf_read(const struct cgroup_bpf *bpf, uint64_t id, struct cgroup_entry *ret) { return -ENOPKG; }
uint32_t cgroup_bpf_read_batch(struct cgroup_bpf *bpf, const uint64_t *ids, size_t count, struct cgroup_entry *const *ret) { return 0; }
int cgroup_bpf_notice_fd(const struct cgroup_bpf *bpf) { return -ENOPKG; }
const struct cgroup_notice *cgroup_bpf_next_notice(struct cgroup_bpf *bpf) { return NULL; }
// NOLINTEND(misc-unused-parameters)
