// SPDX-License-Identifier: GPL-2.0-or-later
/* The first finding of each running job, from what top has seen of it on this node. */
#include "tools/top/top.h"

enum {
    MAX_ENDED = 4096
};

void top_take_jobs(struct top *top)
{
    scan_take(top->scan);
    top->node = scan_node(top->scan);

    /* A ledger never forgets a job, and top may run for months. */
    if (top->node && top->ledger.n_lives > top->node->listed[DOMAIN_PATHS].count + MAX_ENDED)
        ledger_drop_lives(&top->ledger);
}

json_t *top_finding_json(struct top *top, const char *path)
{
    struct job_life **latest = top->node ? map_get(&top->node->by_path, path) : NULL;
    json_auto_t *job = NULL;

    if (!latest || !*latest)
        return json_null();
    life_finish(&top->ledger, *latest);
    job = attempt_json(&(struct attempt){1, latest, 1, 1, (*latest)->record}, false);
    findings_add(top->rules, job);
    return text_json(text_at(findings_first(job), "name"));
}
