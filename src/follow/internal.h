// SPDX-License-Identifier: GPL-2.0-or-later
/* What the files of follow/ share. */
#pragma once

#include "engine/internal.h"
#include "follow/follow.h"
#include "host/cgroups.h"

/* A task may have come and gone before the life was counted. */
struct suspicion {
    unsigned gaps; /* Its mark, unless a look clears it. 0 if there is no suspicion. */
    uint64_t date; /* When counting began, on CLOCK_REALTIME. */
};

struct life {
    struct share share; /* The first field, so that the engine's pointer is also the life's. */
    char *path;
    uint64_t serial;
    enum life_state {
        LIFE_WAITING, /* For room under max=. BPF counts it meanwhile. */
        LIFE_FOLLOWED,
        LIFE_ENDED, /* Or its path no longer matches. */
    } state;
    bool is_users;
    bool awaits_news;     /* It was met early, and inotify has yet to tell of its mkdir. */
    bool is_earlier;      /* Its path has a later life. */
    struct life *earlier; /* In a path's latest life, the sum of the others; or NULL. */
    uint64_t shown_until; /* Once it has ended; 0 if it is no longer shown. */

    struct facts facts;
    bool seeks_child;  /* No look at its directory has found a child. */
    bool has_own_cpus; /* Its allocation is known, and is not a share of the whole machine. */
    uint64_t sums[N_CGROUP_SUMS];      /* Of all the entries that it has had. */
    uint64_t throttled;                /* By its own quota, as the kernel last said. */
    uint64_t throttled_unseen;         /* The part of that for which it had no entry. */
    struct cgroup_controls crun_child; /* As last read, or all zeroes. */
    struct neighbour {
        uint64_t id;
        char *path;
    } * neighbours; /* One for each place in that list, or NULL. */

    uint64_t last_plan;  /* The number of the plan that its counters suit, or 0 if it has none. */
    uint64_t idle_until; /* The life is known not to have run before then. */
    uint64_t joined_at;  /* When counting began without knowing what had run before, or 0. */
    int directory;       /* A descriptor or -errno, while its counters are being opened. */
    unsigned n_outer;    /* The cgroups above it that match too, as of last_plan. */
    struct suspicion suspicion;
    struct entry_copy *copy;       /* With BPF. */
    struct kernel_counter *timers; /* Without BPF. */
};

struct life_list {
    struct life **items;
    size_t count;
    size_t n_users; /* The lives that ordinary users made. */
};

/* One event that is counted for cgroups. */
struct slot {
    struct series *series; /* NULL if the slot is free. */
    union perf_attr attr;
    uint64_t since;              /* When it began to count, or NEVER if it does not. */
    bool was_stopped;            /* For a plan that dropped it, which the next may undo. */
    const struct series *source; /* The event whose counters the BPF program reads. */
    uint32_t cost; /* The nanoseconds that a reading takes, or 0 if it has not been timed. */
    bool is_too_costly;
    struct cpuset cpus; /* Where the BPF program has those counters. */
};

struct follower {
    struct engine *engine;
    const struct scope_state *events; /* The engine's groups and series for cgroups. */
    merge_fn *merge;
    struct follow_report report;

    struct cgroup_bpf *bpf; /* It gives the news and the accounts; or NULL. */
    bool bpf_counts;        /* It gives the events' counts too. */
    bool wants_bpf;
    char *bpf_refusal; /* Why the latest load failed, or NULL. */
    struct slot slots[CGROUP_BPF_SLOTS];
    uint64_t flushed_at;
    bool is_switching;      /* A change of the pause has not reached every life. */
    uint64_t next_to_pause; /* The id that it has reached. */
    bool has_new_plan;      /* The jobs' formulas have yet to start their first interval. */

    struct map by_path;          /* Each path's latest life. */
    struct life_list known;      /* The lives that wait or are followed, by id. */
    struct life_list followed;   /* By id. */
    struct life_list waiting[2]; /* Root's and then users', by id. */
    struct life_list ended;      /* In the order that they ended. */
    uint64_t n_lives;
    uint64_t next_expiry;
    double whole_since; /* A cgroup that ended before this date may not be shown. */

    struct cgroup_finder finder;
    bool has_news;
    bool has_lost_news;
    bool may_be_unbalanced; /* Some that wait should be followed, or the other way round. */
    uint64_t next_walk;
    uint64_t walk_began_at;  /* 0 unless a walk from the root is under way. */
    uint64_t searched_at;    /* Until then, a cgroup may have come and gone unseen. */
    uint64_t no_walk_before; /* So that no user can keep the agent walking. */
    uint64_t next_look;      /* At the lives under suspicion, or NEVER. */
    uint64_t next_v1_look;
    char *why_v1;            /* From plan_explain_v1(), as of the last look. */
    uint64_t next_to_review; /* The id that a pass over `known` has reached, or NEVER. */
    int limit_error;         /* -EMFILE or -ENFILE while that keeps new cgroups out. */
    unsigned n_unfitting;    /* The last walk found them, and there was no room for them. */
    uint64_t last_unfitting; /* The highest id among those. */
};

static inline struct life *life_of(const struct group *group, const struct counter *counter)
{
    return (struct life *) group->engine->shares[counter->instance];
}

/* Whether the kernel's cgroup events give the counts. */
static inline bool counts_by_kernel(const struct follower *follower)
{
    return !follower->bpf || (!follower->bpf_counts && follower->events->n_groups > 0);
}

/* lives.c */

/* Takes over the text. With NULL, the fact is unknown. */
void fact_set_text(struct fact *fact, char *text);

/* Without BPF, this looks at the directory of a cgroup that has had no child. */
void life_seek_child(const struct follower *follower, struct life *life);

/* The first in a list by id whose id is not lower, or NULL. */
struct life *lives_search(const struct life_list *list, uint64_t id);

/* While the path's latest life goes on, the new one is an earlier life, and must be ended next. */
struct life *life_add(struct follower *follower, const struct cgroup_news *news);

/* For a cgroup that has been removed. */
void life_end(struct follower *follower, struct life *life, const struct cgroup_news *news);

/* For a cgroup that no longer matches. */
void life_drop(struct follower *follower, struct life *life);

/* For a followed life whose counters suit an earlier plan. */
void life_reopen(struct follower *follower, struct life *life);

/* Follows one more life, or one less, to suit max=. False if there was nothing to do. */
bool lives_balance(struct follower *follower);

/* counting.c */

/* Marks the life with a set of gaps, and adds CPU time for which it was not counted. */
void life_mark(struct life *life, unsigned gaps);
void life_add_missed(struct life *life, uint64_t time);

/* The cgroup's directory, or -errno. -ESTALE means that it has gone. */
int life_open_directory(const struct follower *follower, const struct life *life);

/* Comes before reading any life. It reads whichever CPUs' groups have been wanted too. */
void lives_flush(struct follower *follower);

/* As lives_flush(), for when every life is to be read. */
void lives_flush_all(struct follower *follower);

/* Opens or reopens its counters. Only an error that costs the whole cgroup is returned. */
int life_open(struct follower *follower, struct life *life);

/* Takes its last counts, and closes its counters. If it has gone, its totals keep their values. */
void life_close(struct follower *follower, struct life *life);

/* False for a formula's or an optional event, whose absence leaves a job complete. */
bool jobs_require(const struct plan_event *event);

/* Gives `missed` whatever cpu.stat has beyond the life's times. True if it may have run. */
bool life_check_usage(const struct follower *follower, struct life *life);

/* By its counters, as of `time` or later, and by its files. It misses a short visit before then. */
bool life_may_have_run(struct follower *follower, struct life *life, uint64_t time);

/* visits.c */

/* For a life that seems idle as its counters open. It gets the gap if a task has been there. */
void visits_suspect(struct follower *follower, struct life *life, enum job_gap gap);

/* Marks or clears the lives whose look is due. */
void visits_look(struct follower *follower);

/* Waits until no life is under suspicion, which takes two timer ticks at most. */
void visits_settle(struct follower *follower);

/* account.c, controls.c and lists.c */

/* For a cgroup that has got its entry later than its mkdir. */
void account_join(const struct follower *follower, struct life *life);

/* The entry is NULL without BPF. */
void account_update(const struct follower *follower, struct life *life,
                    const struct cgroup_entry *entry);
struct cgroup_controls controls_read(int directory);

/* These two come after account_update(). */
void account_update_anon(const struct follower *follower, struct life *life);
void lists_update(const struct follower *follower, struct life *life);
void lists_forget_neighbours(struct life *life);

/* slots.c */

/* Gives each of the plan's events for cgroups a slot. Returns a bit for each that was emptied. */
uint32_t slots_assign(struct follower *follower);

/* Whether the plan in force counts the slot's event, under any name. */
bool slot_is_planned(const struct follower *follower, const struct slot *slot);

/* Notes which slots count from now on. */
void slots_start(struct follower *follower);

/* with_bpf.c and without_bpf.c. The first counts while follower->bpf_counts is set. */

extern const struct method bpf_method, kernel_method;

/* These come before any life is read. They queue the sources that must be read too. */
void bpf_flush(struct follower *follower);
void kernel_flush(struct follower *follower);

/* After a flush, for when every life is to be read. */
void bpf_read_ahead(struct follower *follower);

/* These bring the life's times and gaps up to date, after a flush and a read of its counters. */
const struct cgroup_entry *bpf_account(struct follower *follower, struct life *life);
void kernel_account(struct follower *follower, struct life *life);

/* These come before and after the CPUs' counters are switched for a change of the pause. */
void bpf_before_pause(struct follower *follower, const struct cpuset *paused);
void bpf_after_pause(struct follower *follower);
bool kernel_after_pause(struct follower *follower, uint64_t deadline);

/* Comes once a plan's per-CPU counters are open. `freed` has a bit for each emptied slot. */
void bpf_apply(struct follower *follower, uint32_t freed);

/* False if no news is waiting. */
bool bpf_hear(struct follower *follower, struct cgroup_news *ret);

/* Comes before a CPU's counter closes, in case it is a source. */
void bpf_withdraw(struct follower *follower, struct group *group, int cpu);

/* Starts to count a cgroup that a walk found, or fails to have it left out. */
int bpf_add_found(struct follower *follower, const struct cgroup_news *news);

/* Closes the timers, if there are any. */
void kernel_counter_free(struct kernel_counter *kernel);
