// SPDX-License-Identifier: GPL-2.0-or-later
/* The BPF program that reads a CPU's counters, and its maps. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/job.h"

struct bpf_reader {
    struct read_bpf *skeleton;
    struct job *jobs; /* One for each descriptor below n_jobs. */
    size_t n_jobs;
};

#ifdef HAVE_BPF

int bpf_reader_load(size_t n_jobs, struct bpf_reader *ret);
void bpf_reader_unload(struct bpf_reader *reader);

/* The kernel then keeps the counter alive until a little after it has been removed. */
int bpf_reader_add(const struct bpf_reader *reader, int fd);
void bpf_reader_remove(const struct bpf_reader *reader, int fd);

/* Does the chain of jobs that starts at `first`, on that CPU. */
int bpf_reader_run(const struct bpf_reader *reader, int cpu, uint32_t first);

#else

/* Nothing loads, so nothing reaches the rest. */
#define bpf_reader_load(n_jobs, ret) ((void) (n_jobs), (void) (ret), -ENOPKG)
#define bpf_reader_unload(reader) ((void) (reader))
#define bpf_reader_add(reader, fd) ((void) (reader), (void) (fd), -ENOPKG)
#define bpf_reader_remove(reader, fd) ((void) (reader), (void) (fd))
#define bpf_reader_run(reader, cpu, first) ((void) (reader), (void) (cpu), (void) (first))

#endif
