// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads one count from the running agent, and whatever could make it misleading. */
#pragma once

#include "base/cpuset.h"
#include "base/text.h"
#include "cli/samples.h"

struct event_times {
    struct history *enabled, *running; /* Of an event of the CPUs. */
    struct history *duty;              /* Of a cgroup's event, which has no times. */
};

struct reader {
    struct source source;
    char *metric;          /* Its full name. NULL until the reader is open. */
    struct strings events; /* What it is counted from. */
    struct history *value, *paused, *pauses, *holders;
    struct event_times *times; /* One for each event. */
};

/* What happened between two fetches. */
struct interval {
    double count; /* NAN if either fetch had no value, or if the count fell. */
    double seconds;
    double enabled; /* The seconds for which every event was switched on. NAN for a cgroup. */
    double duty;    /* The lowest of any event. */
    bool was_paused;
};

/*
 * Opens perfevent.NAME.value, and fails if it has no values. A cgroup's metric need have none yet.
 * The reader must start as zeroes, and be closed in either case.
 */
int count_reader_open(struct reader *reader, const char *name, char **why);
void count_reader_close(struct reader *reader);

/* As count_reader_open(), for any event under `subtree` that counts a program's page faults. */
int reader_open_page_faults(struct reader *reader, const char *subtree, char **why);

/* Fetches, and gives the interval since the last fetch. */
struct interval count_reader_next(struct reader *reader, int instance);

/* The CPUs that had a value at the last fetch. */
struct cpuset reader_cpus(const struct reader *reader);

/* The agent's own explanation of a missing value. */
char *reader_why_absent(struct reader *reader);
