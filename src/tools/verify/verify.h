// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests the running agent's counts on workloads of known size. */
#pragma once

#include "base/text.h"

/* Runs the named checks, or all, and writes what they found. False if any failed. */
bool verify_agent(const struct strings *names, const char *config_path, bool as_json);
