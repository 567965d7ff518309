// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's announcements of CPUs and drivers that come and go. */
#pragma once

#include "base/cpuset.h"

struct host_changes {
    struct cpuset cpus; /* Those that went offline or came online. */
    bool has_drivers;   /* A PMU, or a source of RAPL. */
};

/* Returns a descriptor to poll. */
int uevent_open(void);

/* Adds what has been announced. If announcements were lost, that is everything. */
void uevent_read(int fd, struct host_changes *changes);
