// SPDX-License-Identifier: GPL-2.0-or-later
/* perf's language for metrics. It is pure: the caller says what each word is worth. */
#pragma once

#include "base/text.h"

enum {
    FORMULA_MAX_DEPTH = 500,    /* Of nested parentheses or operations. */
    FORMULA_MAX_SIZE = 1 << 20, /* Bytes, roughly, with each shared node written out. */
};

enum node_kind {
    NODE_NUMBER,
    NODE_WORD,
    NODE_DURATION,

    /* What these stand for depends on the host, and formula_fold() replaces them. */
    NODE_LITERAL,
    NODE_HAS_EVENT,
    NODE_SOURCE_COUNT,
    NODE_AGGR_NR,
    NODE_CPU_IS,

    NODE_NEGATE,
    NODE_OR,
    NODE_XOR,
    NODE_AND,
    NODE_LESS,
    NODE_GREATER,
    NODE_ADD,
    NODE_SUBTRACT,
    NODE_MULTIPLY,
    NODE_DIVIDE,
    NODE_REMAINDER,
    NODE_MIN,
    NODE_MAX,
    NODE_D_RATIO,
    NODE_IF, /* Its arguments are in the order written: A if CONDITION else B. */
    N_NODE_KINDS,
};

enum literal {
    LITERAL_SMT_ON,
    LITERAL_CORE_WIDE,
    LITERAL_TARGET_CPU,
    LITERAL_HAS_PMEM,
    LITERAL_SLOTS, /* From here on they are numbers, and not yes or no. */
    LITERAL_SYSTEM_TSC_FREQ,
    LITERAL_NUM_PACKAGES,
    LITERAL_NUM_DIES,
    LITERAL_NUM_CORES,
    LITERAL_NUM_CPUS,
    LITERAL_NUM_CPUS_ONLINE,
    N_LITERALS,
};

struct node {
    enum node_kind kind;
    unsigned args[3]; /* The places of earlier nodes. */
    double number;
    char *word;      /* As written. Also the argument of has_event() and the like. */
    unsigned index;  /* An enum literal or, for a word, whatever the caller likes. */
    unsigned column; /* Where it was written. */
    unsigned depth, size;
};

/* The last node is the result. An argument that several nodes share is evaluated once. */
struct formula {
    struct node *nodes;
    size_t n_nodes;
};

/* How each kind of node is written. */
struct syntax {
    const char *text;
    unsigned n_args;
    unsigned precedence; /* Higher binds tighter. 0 for what is no operator. */
};

extern const struct syntax syntaxes[N_NODE_KINDS];

/* `column` is that of the text's start. The caller clears the formula even after a failure. */
int formula_parse(const char *text, unsigned column, struct formula *ret, char **why);
void formula_clear(struct formula *formula);

/* Copies the node, word and all, to the end. Returns its place, or -E2BIG past the limits. */
int formula_append(struct formula *formula, struct node node, char **why);

/* The value of a word or of a node that depends on the host. NaN means that it has none. */
typedef double formula_lookup_fn(const struct node *node, void *context);

/* Works out all that is constant, and drops the branches that are not taken, with their words. */
struct formula formula_fold(const struct formula *formula, formula_lookup_fn *constant_of,
                            void *context);

/* For a folded formula. NaN if the result is undefined. */
double formula_evaluate(const struct formula *formula, double seconds, formula_lookup_fn *growth_of,
                        void *context);

/* A word as the rest of perf spells it: cpu@a\,b@ is cpu/a,b/. */
char *formula_spelling(const char *word);

/* Text that parses to the same. */
char *formula_format(const struct formula *formula);
