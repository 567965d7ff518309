// SPDX-License-Identifier: GPL-2.0-or-later
/* Where job finds its jobs: archives, the agent, the history, or the last two together. */
#pragma once

#include "cli/job_options.h"

/* The search has its rules. It exits if a source that was named cannot be read. */
void job_sources_read(struct search *search, struct job_options *options, const char *pattern);

/* For a search that has found no job at all. */
void job_sources_explain(const struct search *search, const struct job_options *options);
