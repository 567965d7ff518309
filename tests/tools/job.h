// SPDX-License-Identifier: GPL-2.0-or-later
/* Jobs for the test programs. Any failure ends the program. */
#pragma once

#include <stdint.h>

void job_make(const char *directory);

/* Moves the process into the cgroup. A pid of 0 is the caller. */
void job_enter(const char *directory, int pid);

/* Forks a child that makes a few calls, enters the cgroup and returns. The parent gets its pid. */
int job_fork(const char *directory, int cpu);

void job_wait(int pid);

/* Returns the nanoseconds in its cpu.stat. */
uint64_t job_remove(const char *directory);
