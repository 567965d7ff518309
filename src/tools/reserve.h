// SPDX-License-Identifier: GPL-2.0-or-later
/* Borrows the hardware counters from the agent, as perfalloc does. */
#pragma once

#include <stdint.h>

#include "base/cpuset.h"

/* Whether a running agent may be counting in any of these pools; see encoding_pool_bit(). */
bool agent_uses_pools(uint64_t pools);

/* Pauses the agent on these CPUs, or whole_machine, as far as this user may. False if it cannot. */
bool reserve_counters(const struct cpuset *cpus);

/* The end of this program does the same. */
void release_counters(void);
