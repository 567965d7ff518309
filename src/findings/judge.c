// SPDX-License-Identifier: GPL-2.0-or-later
#include "findings/judge.h"

#include <math.h>

#include "findings/fields.h"
#include "findings/template.h"

enum state {
    STATE_FOUND,
    STATE_UNKNOWN,
    STATE_RULED_OUT,
};

static const char *const state_names[] = {"found", "unknown", "ruled_out"};

/* One job, and the case of a rule that it is being held to. */
struct trial {
    const struct rules *rules;
    const json_t *job;
    const char *kind;
    const struct unseen *unseen; /* NULL for the figures as they were seen. */
    struct range *values;        /* For each of the rules' values. */
    const struct rule_section *rule, *section;
};

struct verdict {
    const struct rule_section *rule, *section;
    enum state state;
    bool applies;
    const char *why;                /* For an unknown one, unless its section says why. */
    const struct verdict *cause_of; /* Another finding that explains this one. */
    double lost;
};

static const struct setting *find_key(const struct trial *trial, const char *key)
{
    const struct setting *own = section_find(trial->section, key, trial->kind);

    return own ? own : section_find(trial->rule, key, trial->kind);
}

/* NOLINTBEGIN(misc-no-recursion): the rules' check has made sure that no name leads to itself. */
static struct range range_of_node(const struct node *node, void *context);

static struct range evaluate_key(struct trial *trial, const char *key, double usual)
{
    const struct setting *setting = find_key(trial, key);

    return setting ? range_evaluate(&setting->formula, range_of_node, trial) : range_of(usual);
}

static struct range range_of_word(struct trial *trial, const char *word)
{
    const struct rule_section *values = &trial->rules->values;
    const struct setting *value =
        strchr(word, '.') ? NULL : section_find(values, word, trial->kind);
    struct range *known = value ? &trial->values[value - values->settings] : NULL;

    if (known && isnan(known->low))
        *known = range_evaluate(&value->formula, range_of_node, trial);
    if (known)
        return *known;
    if (strcmp(word, "lost") == 0 || strcmp(word, "want") == 0)
        return evaluate_key(trial, word, 0);
    return field_range(trial->job, trial->unseen, word);
}

static struct range range_of_node(const struct node *node, void *context)
{
    struct trial *trial = context;
    const json_t *value;

    if (node->kind == NODE_WORD)
        return range_of_word(trial, node->word);
    value = field_value(trial->job, node->word);
    return range_of(value && !json_is_null(value));
}
/* NOLINTEND(misc-no-recursion) */

/* A figure that is not known exactly is left unknown. */
static double number_of(struct range range)
{
    return range.low == range.high ? range.low : NAN;
}

static const char *lone_word(const struct formula *formula)
{
    return formula->n_nodes == 1 ? formula->nodes->word : NULL;
}

static int look_up_figure(const struct formula *formula, void *context, char **ret_text,
                          double *ret_number, char **why)
{
    struct trial *trial = context;
    const char *word = lone_word(formula);

    (void) why;
    if (word)
        *ret_text = text_copy(json_string_value(field_value(trial->job, word)));
    *ret_number = number_of(range_evaluate(formula, range_of_node, trial));
    return 0;
}

/* A phrase from [words] is unknown if any of its own figures is. */
static int look_up_phrase(const struct formula *formula, void *context, char **ret_text,
                          double *ret_number, char **why)
{
    struct trial *trial = context;
    const char *word = lone_word(formula);
    const struct setting *phrase =
        word ? section_find(&trial->rules->words, word, trial->kind) : NULL;

    if (!phrase)
        return look_up_figure(formula, context, ret_text, ret_number, why);
    if (template_fill(phrase->text, look_up_figure, trial, ret_text, why) == 0)
        free_pointer(ret_text);
    return 0;
}

static json_t *sentence_json(struct trial *trial, const char *key)
{
    const struct setting *setting = find_key(trial, key);
    AUTO_FREE char *text = NULL;

    if (setting)
        template_fill(setting->text, look_up_phrase, trial, &text, NULL);
    return text_json(text);
}

static struct verdict try_case(struct trial *trial)
{
    struct verdict verdict = {trial->rule, trial->section, STATE_RULED_OUT};
    struct range only = evaluate_key(trial, "only", 1), when;
    double shortest = evaluate_key(trial, "shortest", NAN).low;

    if (range_is_false(only))
        return verdict;
    verdict.applies = true;
    if (isnan(shortest))
        shortest = range_of_word(trial, "shortest_job").low;
    when = evaluate_key(trial, "when", 0);
    if (number_at(trial->job, "elapsed") < shortest)
        verdict.why = "it is too short to judge";
    else if (range_is_false(when))
        return verdict;
    else if (!range_is_true(when) || !range_is_true(only))
        verdict.why = range_is_true(when) ? only.why : when.why;
    verdict.state = verdict.why || !range_is_true(when) || find_key(trial, "unknown")
                        ? STATE_UNKNOWN
                        : STATE_FOUND;
    return verdict;
}

static bool is_case_of(const struct rule_section *section, const struct rule_section *rule)
{
    const char *rest = text_after(section->name, rule->name);

    return rest && (*rest == '\0' || *rest == '.');
}

/* Of the cases that are found the last speaks, and of those that are unknown the first. */
static struct verdict try_rule(struct trial *trial, const struct rule_section *rule)
{
    const struct rules *rules = trial->rules;
    struct verdict best = {rule, rule, STATE_RULED_OUT};

    trial->rule = rule;
    ARRAY_FOREACH (section, rule, rules->sections + rules->n_sections - rule) {
        struct verdict verdict;

        if (!is_case_of(section, rule))
            continue;
        trial->section = section;
        verdict = try_case(trial);
        if (verdict.state == STATE_FOUND || verdict.state < best.state)
            best = verdict;
        best.applies |= verdict.applies;
        if (!best.applies) /* Where the rule does not apply, nor do its cases. */
            break;
    }
    return best;
}

/* One cause gives one finding. */
static void find_cause(struct trial *trial, struct verdict *verdict, const struct verdict *all,
                       size_t count)
{
    const struct setting *unless =
        verdict->state != STATE_RULED_OUT ? find_key(trial, "unless") : NULL;
    AUTO(strings_clear) struct strings names = strings_split(unless ? unless->text : NULL, " ,");

    ARRAY_FOREACH (other, all, count)
        if (other->state == STATE_FOUND && other != verdict &&
            strings_has(&names, other->rule->name))
            verdict->cause_of = other;
}

static json_t *finding_json(struct trial *trial, const struct verdict *verdict)
{
    AUTO_FREE char *explained =
        verdict->cause_of ? xasprintf("%s explains it", verdict->cause_of->rule->name) : NULL;
    enum state state = explained ? STATE_RULED_OUT : verdict->state;
    json_t *evidence = text_json(explained ? explained : verdict->why);

    if (state == STATE_FOUND || (state == STATE_UNKNOWN && !verdict->why))
        evidence = sentence_json(trial, state == STATE_FOUND ? "evidence" : "unknown");
    return OBJECT(
        {"name", text_json(verdict->rule->name)}, {"state", text_json(state_names[state])},
        {"lost", number_json(state == STATE_FOUND ? verdict->lost : NAN)}, {"evidence", evidence},
        {"advice", state == STATE_FOUND ? sentence_json(trial, "advice") : json_null()},
        {"topic", verdict->applies ? sentence_json(trial, "topic") : json_null()},
        {"explained_by", text_json(explained ? verdict->cause_of->rule->name : NULL)});
}

static int compare_verdicts(const void *a, const void *b)
{
    const struct verdict *one = *(struct verdict *const *) a, *other = *(struct verdict *const *) b;
    bool is_found = one->state == STATE_FOUND && !one->cause_of;
    int order = COMPARE(other->state == STATE_FOUND && !other->cause_of, is_found);

    if (order == 0 && is_found)
        order = COMPARE(fmax(other->lost, 0), fmax(one->lost, 0));
    return order != 0 ? order : COMPARE(one->rule, other->rule);
}

static void start_trial(struct trial *trial, const struct unseen *unseen)
{
    trial->unseen = unseen;
    ARRAY_FOREACH (value, trial->values, trial->rules->values.n_settings)
        value->low = NAN;
}

static void turn_to(struct trial *trial, const struct verdict *verdict)
{
    trial->rule = verdict->rule;
    trial->section = verdict->section;
}

/* A node's peaks cannot be measured, so they are among the values that a site can set. */
static json_t *roofline_json(struct trial *trial)
{
    static const char *const names[] = {"intensity", "flops", "bandwidth", "peak_flops",
                                        "peak_bandwidth"};
    json_t *roofline;

    if (!range_is_true(range_of_word(trial, "has_roofline")) || !flag_at(trial->job, "complete"))
        return json_null();
    roofline = json_object();
    ARRAY_FOREACH (name, names, ARRAY_SIZE(names))
        set_at(roofline, *name, number_json(number_of(range_of_word(trial, *name))));
    return roofline;
}

void findings_add(const struct rules *rules, json_t *job)
{
    AUTO_FREE struct range *values = xcalloc(rules->values.n_settings, sizeof(*values));
    AUTO_FREE struct verdict *verdicts = xcalloc(rules->n_sections, sizeof(*verdicts));
    AUTO_FREE struct verdict **ranked = xcalloc(rules->n_sections, sizeof(*ranked));
    struct trial trial = {rules, job, text_at(job, "kind"), .values = values};
    struct unseen unseen = unseen_of(job);
    json_t *findings = json_array();
    size_t count = 0;

    start_trial(&trial, &unseen);
    ARRAY_FOREACH (section, rules->sections, rules->n_sections)
        if (!strchr(section->name, '.'))
            verdicts[count++] = try_rule(&trial, section);

    start_trial(&trial, NULL);
    for (size_t i = 0; i < count; i++) {
        ranked[i] = &verdicts[i];
        turn_to(&trial, ranked[i]);
        find_cause(&trial, ranked[i], verdicts, count);
        if (ranked[i]->state == STATE_FOUND)
            ranked[i]->lost = fmax(evaluate_key(&trial, "lost", 0).low, 0);
    }
    array_sort(ranked, count, sizeof(*ranked), compare_verdicts);
    ARRAY_FOREACH (verdict, ranked, count) {
        turn_to(&trial, *verdict);
        json_array_append_new(findings, finding_json(&trial, *verdict));
    }
    json_object_set_new(job, "roofline", roofline_json(&trial));
    json_object_set_new(job, "findings", findings);
}

const json_t *findings_first(const json_t *job)
{
    const json_t *first = json_array_get(json_object_get(job, "findings"), 0);

    return finding_is_found(first) ? first : NULL;
}
