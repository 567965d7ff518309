// SPDX-License-Identifier: GPL-2.0-or-later
/* The rules that turn a job's figures into findings: the shipped file, and then a site's. */
#pragma once

#include "base/diag.h"
#include "formula/formula.h"
#include "render/json.h"

/* KEY = TEXT. A key such as advice.slurm holds only for that kind of job. */
struct setting {
    char *key, *text;
    struct formula formula; /* It has no nodes if the text is not a formula. */
    struct origin origin;
};

/* [serial] is a rule, and [serial.pair] one more case of it, which has the rule's other keys. */
struct rule_section {
    char *name;
    struct setting *settings;
    size_t n_settings;
    struct origin origin; /* Of its header, while its file is being read. */
};

struct rules {
    struct rule_section values, words;
    struct rule_section *sections; /* A case comes after its rule. */
    size_t n_sections;
    struct strings paths;
    json_t *blank_job; /* It has every key that a rule may name. */
    uint32_t hash;     /* Of all the text, so it changes when the rules do. */
};

/* The site's file and its drop-ins need not exist. What is wrong in them is left out. */
struct rules rules_load(const char *site_path, struct diags *diags);
void rules_add(struct rules *rules, const char *path, const char *bytes, size_t length,
               struct diags *diags);
void rules_clear(struct rules *rules);

/* These give NULL if there is none. With a kind, KEY.KIND beats KEY, unless that is from a later
 * file. */
const struct setting *section_find(const struct rule_section *section, const char *key,
                                   const char *kind);
const struct rule_section *rules_find(const struct rules *rules, const char *name);

/* check.c */

/* Parses the setting's formula, and makes sure that all it names exists. */
int rules_check_setting(const struct rules *rules, const struct rule_section *section,
                        struct setting *setting, char **why);
