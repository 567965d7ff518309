// SPDX-License-Identifier: GPL-2.0-or-later
/* The -U option. */
#pragma once

/* Becomes the user, keeping only CAP_PERFMON and CAP_BPF. Root or the present user is a no-op. */
int privilege_drop(const char *user, char **why);
