// SPDX-License-Identifier: GPL-2.0-or-later
/* Answers as pages. Each is one file that loads nothing. They exit if it cannot be written. */
#pragma once

#include "render/json.h"

/* `job` is an attempt's JSON, with its findings and its timeline. */
void page_write_job(const char *path, const json_t *job);
void page_write_changes(const char *path, const json_t *job, const json_t *base,
                        const json_t *changes);

/* It frees `fleet`, which has the groups of each kind, the jobs' rows and their course. */
void page_write_fleet(const char *path, json_t *fleet);

/* From a recording's report, and its stacks as lines such as "job;main;multiply 42". */
void page_write_flame(const char *path, const json_t *report, const struct strings *folded);
