// SPDX-License-Identifier: GPL-2.0-or-later
/* One CPU's events and metrics as its vendor names them, and the file that holds them. */
#pragma once

#include "base/text.h"

/* Under $PCP_VAR_DIR, and under a captured machine's directory. */
#define TABLES_PATH "config/pmda/perfevent.tables"
#define CAPTURED_TABLES_PATH "perfevent.tables"

enum {
    TABLES_MAX_FILE = 16 << 20
};

enum table_kind {
    TABLE_EVENT,
    TABLE_METRIC,
    N_TABLE_KINDS,
};

/* In a table no field is NULL, but any other than the name may be empty. */
struct table_entry {
    const char *name;
    const char *pmu;        /* A name without its number, or a glob. Empty for the cores'. */
    const char *definition; /* An event's terms, or a metric's formula. */
    const char *scale;      /* A number and a unit, as in 64Bytes. */
    const char *constraint; /* The counters that an event can use, or a MetricConstraint. */
    const char *groups;     /* A metric's, with ; between them. */
    const char *description;
};

struct vendor_table {
    const struct table_entry *items;
    size_t count;
};

struct tables {
    const char *cpu;    /* As in cpu_id.model. */
    const char *source; /* For people. */
    struct {
        struct table_entry *items; /* By name in any letter case, once sorted. */
        size_t count;
    } of_kind[N_TABLE_KINDS];
    struct strings owned;
};

/* The file to use if perfevent.conf names none. `prefix` is the sysroot's. */
char *tables_default_path(const char *prefix, const char *var_dir);

/* Fails for a file that is damaged, of a later version, or for another CPU. Clear it even then. */
int tables_read(const char *path, const char *cpu, struct tables *ret, char **why);

/* As tables_read(). It takes over the text. */
int tables_parse(char *text, const char *cpu, struct tables *ret, char **why);
char *tables_format(const struct tables *tables);
void tables_clear(struct tables *tables);

/* A copy that the tables own, with a space for each control character. NULL becomes empty. */
const char *tables_keep(struct tables *tables, const char *text);
void tables_add(struct tables *tables, enum table_kind kind, struct table_entry entry);

/* Comes after adding. Entries with the same name and PMU become one, with the groups of both. */
void tables_sort(struct tables *tables);

/* The entries of that name, one for each PMU; or all, for NULL. NULL tables have none. */
struct vendor_table tables_find(const struct tables *tables, enum table_kind kind,
                                const char *name);

struct strings entry_groups(const struct table_entry *entry);
bool entry_is_in_group(const struct table_entry *entry, const char *group);

/* The number in its scale, or 0. *ret_unit is the rest. */
double entry_scale(const struct table_entry *entry, const char **ret_unit);
