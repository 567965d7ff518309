// SPDX-License-Identifier: GPL-2.0-or-later
/* perfevent.conf as it was written. Nothing here depends on the host. */
#pragma once

#include "base/cgroup_glob.h"
#include "base/cpuset.h"
#include "base/diag.h"
#include "config/files.h"
#include "formula/formula.h"

enum {
    CONFIG_MAX_LINE = 4 << 10,
    CONFIG_MAX_MEMBERS = 64,  /* Of a group. No PMU has nearly so many counters. */
    CONFIG_MAX_LINES = 10000, /* Of all files, not counting comments and empty lines. */
    CONFIG_MAX_CGROUPS = 16384,
    CONFIG_MAX_CGROUP_DEPTH = CGROUP_MAX_DEPTH,
    CONFIG_MAX_CGROUP_EVENTS = 32,
    CONFIG_MAX_KEEP = 366 * 86400,
};

enum placement {
    PLACE_DEFAULT,
    PLACE_NODE,
    PLACE_PACKAGE,
    PLACE_CPU_RR,
    PLACE_NODE_RR,
    PLACE_LIST,
};

enum scaling {
    SCALE_NONE,
    SCALE_NUMBER,
    SCALE_SYSFS,
};

/* A value for a term that a sysfs event leaves open, as in chip:1. */
struct config_term {
    char *name;
    uint64_t value;
};

/* An event, a group or one of its members, a member of a derived event, or a formula. */
struct config_line {
    struct origin origin;
    char *event;
    char *error; /* Why the line is not understood, or NULL. */

    enum placement placement;
    struct cpuset cpus; /* For PLACE_LIST. */
    char *name;
    char *alias;
    struct strings conditions; /* What follows each if=. */
    bool has_rawcode;
    uint64_t rawcode;
    struct config_term *terms;
    size_t n_terms;

    struct config_line *members; /* Of a group. */
    size_t n_members;
    bool is_pinned;    /* The leader of a group with :D. */
    bool is_if_cheap;  /* It only shares what other lines count, and only where that is cheap. */
    bool stands_alone; /* It gets counters of its own, even if another line has the same events. */

    enum scaling scaling;
    double scale;
    unsigned alternative; /* How many || stand above it in its section. */

    bool is_definition; /* It is NAME = FORMULA, and `event` is the name. */
    struct formula formula;
};

enum section_kind {
    SECTION_DYNAMIC,
    SECTION_CGROUP,
    SECTION_OPTIONS,
    SECTION_FORMULAS,
    SECTION_PMU,
    SECTION_DERIVED,
    SECTION_IGNORED, /* Before the first header, or after a broken one. */
    N_SECTION_KEYWORDS = SECTION_PMU,
};

/* The headers of the first kinds. */
extern const char *const section_keywords[N_SECTION_KEYWORDS];

struct config_section {
    enum section_kind kind;
    struct origin origin;
    struct strings names; /* The PMUs, or the derived event's one name. */
    struct config_line *lines;
    size_t n_lines;
};

/* What [cgroup] holds beside its events. */
struct config_cgroups {
    struct strings globs;         /* Each is like /a/b: no slash is doubled, or comes last. */
    unsigned presets;             /* For presets_find_job(). Their globs are among the others. */
    struct strings cheap_presets; /* The names of those with if_cheap, which the above lack. */
    unsigned max;
    unsigned keep; /* Seconds. */
};

struct config {
    struct config_files files;
    struct origin origin; /* The main file. */
    char *error;          /* Why no file is usable, or NULL. */
    unsigned n_used;      /* Lines that are more than a comment. */
    struct config_section *sections;
    size_t n_sections;
    struct config_cgroups cgroups;
    struct cpuset skipped_cpus;
    bool skips_isolated;
    enum show_owners {
        OWNERS_AS_PROC,
        OWNERS_SHOWN,
        OWNERS_HIDDEN,
    } show_owners;
    char *tables; /* From tables=, or NULL. */
};

/* Making a config never fails: what is wrong goes into `diags`, whose origins borrow from it. */
struct config *config_load(const char *path, enum file_wait wait, struct diags *diags);

/* The config takes over the files. */
struct config *config_of_files(struct config_files files, struct diags *diags);

/* One file's text. The path must outlive the config. */
struct config *config_parse(const char *path, const char *bytes, size_t length,
                            struct diags *diags);

/* A configuration that counts one event or group, as a line under [dynamic] does. */
struct config *config_of_event(const char *text, struct diags *diags);

/* Whether it has a section [NAME:derived]. */
bool config_has_derived(const struct config *config, const char *name);

/*
 * Drops each line that neither these words nor the last file's formulas need, directly or through
 * other lines, and the choice of cgroups and CPUs.
 */
void config_keep_needed(struct config *config, const struct strings *wanted);

/* A plan borrows only the files, so most of the memory can go once it is made. */
void config_drop_sections(struct config *config);
void config_free(struct config *config);

/* Cuts the next line off the front of *text, whichever way it ends. */
char *config_cut_line(char **text);

/* Both work in place. The first makes every kind of blank a space, and the second then drops the
 * comment and the spaces at both ends. */
char *config_spaced(char *text);
char *config_clean(char *text, bool is_formula);

#define CONFIG_NOT_TEXT "the file holds NUL bytes, as UTF-16 does; save it as UTF-8"

/* An option's value without the quotes that it may have. It is cut in place. */
char *config_unquote(char *value);

/* Parses an event or a group, with its options. It cuts `text` up, and may set line->error. */
void config_line_parse(struct config_line *line, char *text, bool is_derived, struct diags *diags);

/* Parses a line of [formulas] that starts at that column. A wrong name leaves `event` empty. */
void config_formula_parse(struct config_line *line, char *text, unsigned column);

/* Both cut `text` up. The second returns 1 for a path or a setting, and 0 for an event. */
int settings_parse_option(struct config *config, char *text, char **why);
int settings_parse_cgroup(struct config_cgroups *cgroups, char *text, char **why);

/* Where a comment starts in a line of [formulas], in which #smt_on is none. */
size_t config_formula_length(const char *text);

/* Whether it or one of its members has alias=. */
bool config_line_has_alias(const struct config_line *line);
void config_line_clear(struct config_line *line);
