// SPDX-License-Identifier: GPL-2.0-or-later
/* Counting one command, with its children. */
#pragma once

#include <sys/types.h>

#include "cli/stat_subject.h"

/* The counters start at the process's next exec. */
void task_open(struct subject *subject, pid_t pid);
void task_read(struct subject *subject);

/* Limits an event to user mode. False if it would then count nothing. */
bool task_leave_out_kernel(union perf_attr *attr);
