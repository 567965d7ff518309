// SPDX-License-Identifier: GPL-2.0-or-later
/* The agent's whole state. Starting, reloading and hotplug all change it by adopting a plan. */
#pragma once

#include "agent/catalog.h"
#include "agent/limits.h"
#include "os/uevent.h"
#include "perfalloc/server.h"

/* Limits one kind of line that users can provoke to a burst, and then one a minute. */
struct log_limit {
    uint64_t due;        /* It moves on a minute for each line. */
    uint64_t n_left_out; /* Lines since the last one that was logged. */
};

/* Obeys perfalloc, and tells clients of the pauses that they missed. */
struct pause {
    struct perfalloc_server *server;
    struct cpuset cpus;   /* The paused CPUs, or whole_machine. */
    uint64_t began_at;    /* Of the latest pause. */
    uint64_t time_before; /* Of the pauses that have ended. */
    uint64_t n_changes;   /* Pauses and resumptions, so it is odd during a pause. */
    uint64_t anyone_told; /* n_changes when any client last fetched perfevent.active. */
    bool is_switching;
    char *waiting_holder; /* Who asked for the pause, until it has been confirmed. */

    char *refusal; /* The latest that the server gave, or NULL. */
    struct log_limit pause_lines, refusal_lines;
};

/* The latest count of free counters, and what it was for. Counting asks the kernel many times. */
struct spare {
    bool is_current; /* It was for the plan in force. */
    int count;       /* Or -errno. */
    unsigned n_job_copies;
    struct cpuset paused;
};

/* What the log has said, so that it says only what is new. */
struct logged {
    struct diags diags; /* About the last plan, if it came from the same text. */
    char *reading;
    char *summary;
    char *cgroup_method;
    char *scan;
    struct log_limit scan_lines;
    bool has_omitted;
    bool has_dropped;
    bool has_missed;
    int instance_error;
};

/* How the latest reading of the configuration went. */
struct reading {
    unsigned n_errors;
    unsigned n_stale; /* Files whose text on disk was refused. */
    char *reason;     /* The first errors, one on each line; or NULL. */
    unsigned n_reported;
};

/* One of pmcd's clients. */
struct client {
    bool is_root;
    struct user user;
    int pid;
    size_t kept; /* Bytes of its snapshots and gaps_told, if those count against the limit. */

    uint64_t pause_mark;  /* For pause_was_missed(). */
    uint64_t first_fetch; /* 0 until that has been answered. */
    struct gap_told {
        int pmid;
        uint64_t found_at;
    } * gaps_told; /* The latest gap of each metric for which it has gone without a value. */
    size_t n_gaps_told;
};

struct agent {
    const char *config_path;
    struct sysroot root;
    enum naming naming;
    bool may_use_bpf;
    bool borrows_sys_admin; /* Under -U, to open the first counters. */
    uint64_t slice; /* The longest that it works on counters before it looks for a request. */
    pmdaExt *pmda;

    struct config *config; /* The configuration in force, without its sections. */
    struct diags errors;   /* What is wrong with that configuration. */
    struct reading reading;
    struct host *host;
    const struct plan *plan;
    struct diags diags; /* About that plan; logged once its counters are open. */
    struct logged logged;

    struct engine *engine;
    struct follower *follower;
    struct resctrl resctrl;
    struct pause pause;
    struct spare spare;
    struct ids *ids;
    struct instance_file instance_file;
    struct catalog catalog;
    struct client *clients;
    size_t n_clients;
    struct limits limits;
    bool hides_owners; /* As of the latest fetch that needed to know. */

    uint64_t started_at;
    double start_date;
    bool wants_reload;
    uint64_t next_rescan;
    uint64_t last_rescan;
    unsigned n_faulty_scans; /* In a row. */
    int64_t suspension_mark;
    uint64_t next_save;
};

/* It lives until the process ends. libpcp_pmda gives some callbacks no pointer to reach it by. */
extern struct agent the_agent;

/* The saved numbers, the lock file and the status pages. Only root may, so it precedes -U. */
void agent_open_files(struct agent *agent, const char *pmdas_dir, const char *var_dir);

void agent_start(struct agent *agent);
const struct plan *agent_plan(const struct agent *agent, const struct config *config,
                              const struct host *host, struct diags *diags);
void agent_notice(struct agent *agent, const struct host_changes *changes);

/* When agent_work() next has something to do. It then does one slice of it. */
uint64_t agent_deadline(const struct agent *agent);
void agent_work(struct agent *agent);

/* Updates an instance domain that changes between plans. The jobs' two go together, as do
 * resctrl's. */
void agent_refresh(struct agent *agent, enum indom indom);

/* Whether the counters are not yet as the file and the host require. */
bool agent_is_changing(const struct agent *agent);

/* reload.c */

/* A configuration, and what it comes to on one host. */
struct setup {
    struct config *config;
    const struct plan *plan;
    struct diags diags;
};

/* What is to be in force from now on. It is all zeroes if the running configuration stays. */
struct setup reload_read(struct agent *agent, const struct host *host);

/* The files whose text on disk is not the one in force now, one on each line. */
char *reload_list_differences(const struct agent *agent);

/* pause.c */

/* Stops or starts the counters to suit the lock, for one slice. */
void pause_update(struct agent *agent);
uint64_t pause_deadline(const struct pause *pause);

/* For how long any counters have been paused, in all. */
uint64_t pause_time(const struct pause *pause);

/* Whether the counters were paused at any time since the client with this mark last asked. */
bool pause_was_missed(struct pause *pause, uint64_t *mark);

/* spare.c */

/* The general counters that others can have now, on the CPU with the fewest. False if unknown. */
bool spare_count(struct agent *agent, uint32_t *ret);

/* log.c */

/* Logs the text, if the limit allows. `kind` names such lines, as "pauses" does. */
void log_limited(struct log_limit *limit, const char *kind, const char *text);

/* Logs the diagnostics that `logged` lacks. It may be NULL. */
void log_diags(const struct diags *diags, const struct diags *logged);

/* What is new about a plan that has been applied, and with -D appl0 each event's encoding. */
void log_plan(struct agent *agent);
void log_cgroups(struct agent *agent);
void log_instance_file(struct agent *agent);
void log_gaps(struct agent *agent);

/* Each reading of the files gets its diagnostics, its summary and any omission logged again. */
void log_start_over(struct logged *logged);

/* serve.c */

/* Fills in the dispatch table, by way of the three functions below. */
void serve_init(pmdaInterface *dispatch);
void serve_names(pmdaInterface *dispatch);
void serve_fetch(pmdaInterface *dispatch);
void serve_descriptions(pmdaInterface *dispatch);

/* A new client's is all zeroes. The address holds until the next call. */
struct client *client_numbered(int number);
int client_number(const struct client *client);

/* Frees what is kept for the client. Its formulas start afresh, and it is shown each gap again. */
void client_forget(struct client *client);

/* privacy.c */

void privacy_update(struct agent *agent);

/* Whether the client may learn the owner and the programs of a job that has this owner. */
bool client_may_see(const struct client *client, struct fact owner);

/* privilege.c */

/*
 * Becomes the user, keeping only CAP_PERFMON and CAP_BPF. Root or the present user is a no-op. If
 * the kernel opens no counter without CAP_SYS_ADMIN, that stays too, until privilege_finish().
 */
int privilege_drop(struct agent *agent, const char *user, char **why);

/* Called once the counters of a plan are open. */
void privilege_finish(struct agent *agent);
