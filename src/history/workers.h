// SPDX-License-Identifier: GPL-2.0-or-later
/* Tasks on all cores, in processes of their own, since libpcp reads under one lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct tasks {
    size_t count;
    size_t n_steps;    /* Of them all, for the progress bar. */
    const char *title; /* What the steps are, such as "archives". */
    void *context;

    /* A worker calls the first for each task that it takes, and the second when none is left. */
    void (*run)(void *context, size_t index);
    void (*finish)(void *context);
};

/* False if a worker failed. One that exits has said why, and no task is started after that. */
bool workers_run(const struct tasks *tasks);

/* A task calls this after each of its steps. */
void workers_count_step(void);

/* On standard error, if that is a terminal. It goes once all is done. */
void progress_show(const char *title, size_t done, size_t total);
