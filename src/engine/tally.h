// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns a counter's raw readings into a total that never falls. Pure arithmetic. */
#pragma once

#include "os/perf.h"

/* All zeroes is a tally that has counted nothing. */
struct tally {
    struct perf_reading last;    /* The latest reading that was believed. */
    struct perf_reading pending; /* The growth since the last interval was scaled. */
    uint64_t scaled;             /* The estimate for all intervals before that. */
    double fraction;             /* The part of that estimate that is less than 1. */
    struct perf_reading raw;     /* All growth since the start, over all descriptors, unscaled. */
    uint64_t earlier;            /* The count when the last descriptor was closed. */
    uint64_t waited;             /* Time enabled since it was last seen to run. */
    uint64_t starved_until;      /* raw.enabled when the latest gap for want of a counter ended. */
    bool is_doubtful;            /* The latest reading stepped backwards. */
    bool has_fallen;             /* That reading's count fell, and not just its times. */
    bool is_sparse;              /* The last interval ran for too little of its time. */
    bool may_be_crowded;         /* Set by the owner: a wait would follow the load, and be a gap. */
};

/* Why a count may lack a part. */
enum gap_cause {
    GAP_NONE,
    GAP_STARVED, /* The event had too little time on a counter for an estimate. */
    GAP_CROWDED, /* It waited for a counter at times that would bias an estimate. */
    GAP_RESET,   /* The count fell, by an amount that is not known. */
    GAP_UNREAD,  /* The counter was not read in time, and may have wrapped or saturated. */
    GAP_STOPPED, /* The counter stood still while what it measures went on. */
};

struct gap {
    enum gap_cause cause;
    uint64_t length;
};

/* Returns the part of the reading's interval that it could not account for. */
struct gap tally_add(struct tally *tally, const struct perf_reading *reading);

/* A gauge's value is the latest reading, so only its times add up. */
void tally_add_gauge(struct tally *tally, const struct perf_reading *reading);

/* Nothing more will come, so the last interval is scaled, however short it is. */
void tally_finish(struct tally *tally);

/* The next reading comes from a new descriptor, which starts at zero. */
void tally_restart(struct tally *tally);

uint64_t tally_count(const struct tally *tally);

/* The growth since `raw` was `start`, scaled over that time. NaN if the event ran too little. */
double tally_growth(const struct tally *tally, const struct perf_reading *start);

/* Whether the event has waited too long for a counter. */
bool tally_is_starved(const struct tally *tally);

/* False if the event is starved, has never had a counter, or has just fallen. */
bool tally_is_known(const struct tally *tally);
