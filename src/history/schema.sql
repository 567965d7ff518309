-- The history of jobs. pcp-perfevent-index(1) describes the first three tables, which are for
-- anyone to query. The rest are the index's own.

CREATE TABLE jobs (
    job INTEGER PRIMARY KEY,
    started REAL NOT NULL,
    ended REAL NOT NULL,
    user TEXT,
    program TEXT,
    gaps TEXT,
    allocated REAL,
    used REAL,
    joules REAL,
    wasted REAL,
    efficiency REAL,
    elapsed REAL,
    cpus REAL,
    nodes INTEGER NOT NULL,
    running INTEGER NOT NULL,
    ipc REAL,
    memory_peak INTEGER,
    memory_limit INTEGER,
    finding TEXT,
    kind TEXT,
    id TEXT,
    attempt INTEGER NOT NULL,
    name TEXT,
    state TEXT,
    host TEXT,
    path TEXT NOT NULL,
    key TEXT NOT NULL
);
CREATE INDEX jobs_by_key ON jobs (key);
CREATE INDEX jobs_by_end ON jobs (ended);
CREATE INDEX jobs_by_run ON jobs (user, program, cpus, ended);
CREATE INDEX jobs_running ON jobs (running) WHERE running;

CREATE TABLE job_nodes (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    place INTEGER NOT NULL,
    host TEXT NOT NULL,
    allocated REAL,
    used REAL,
    joules REAL,
    speed REAL,
    PRIMARY KEY (job, place)
) WITHOUT ROWID;

CREATE TABLE findings (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    name TEXT NOT NULL,
    lost REAL,
    PRIMARY KEY (job, name)
) WITHOUT ROWID;

-- All that was read of each node and of each cgroup, in the form that pack.c gives them.
CREATE TABLE nodes (
    node INTEGER PRIMARY KEY,
    revision INTEGER NOT NULL,
    has_late_samples INTEGER NOT NULL,
    data BLOB NOT NULL
);
CREATE INDEX nodes_by_revision ON nodes (revision);

CREATE TABLE lives (
    life INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    node INTEGER NOT NULL,
    open_until REAL NOT NULL, -- No later sample of its node can add to it.
    data BLOB NOT NULL
);
CREATE INDEX lives_by_key ON lives (key);
CREATE INDEX lives_by_node ON lives (node, open_until);

CREATE TABLE slurm_jobs (
    number TEXT NOT NULL,
    id TEXT NOT NULL,
    sluid TEXT,
    first_sluid TEXT,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    nodes TEXT NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    uid INTEGER NOT NULL,
    PRIMARY KEY (number, start)
) WITHOUT ROWID;
CREATE INDEX slurm_jobs_by_id ON slurm_jobs (id);
CREATE INDEX slurm_jobs_by_sluid ON slurm_jobs (first_sluid) WHERE first_sluid IS NOT NULL;

CREATE TABLE places (path TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE archives (path TEXT PRIMARY KEY, signature INTEGER NOT NULL, node INTEGER) WITHOUT ROWID;

-- The jobs whose rows must be written again: by their keys, or by the time since which they ended.
CREATE TABLE stale_keys (key TEXT PRIMARY KEY, started REAL NOT NULL) WITHOUT ROWID;
CREATE INDEX stale_keys_by_start ON stale_keys (started);
CREATE TABLE stale_times (since REAL NOT NULL, only_in_doubt INTEGER NOT NULL);

CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
