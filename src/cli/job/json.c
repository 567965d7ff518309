// SPDX-License-Identifier: GPL-2.0-or-later
/* Jobs as JSON. */
#include "cli/job/job.h"

#include <math.h>

static json_t *figures_json(const struct figures *figures,
                            json_t *(*convert)(const struct figure *) )
{
    json_t *object = json_object();

    ARRAY_FOREACH (figure, figures->items, figures->count) {
        AUTO_FREE char *name = text_printable(figure->name);

        json_object_set_new(object, name, convert(figure));
    }
    return object;
}

static json_t *as_count(const struct figure *figure)
{
    return count_json(figure->value);
}

static json_t *as_number(const struct figure *figure)
{
    return number_json((double) figure->value);
}

static json_t *as_duty(const struct figure *figure)
{
    return number_json(figure->duty);
}

static json_t *total_json(const struct job_total *job)
{
    AUTO_FREE char *gaps = job_gap_words(job);
    struct node_use use = job_node_use(job);
    bool is_known = (job->has_verdict && job->n_unseen == 0) || job->gaps != 0;

    return OBJECT({"path", text_json(job->runs[0]->path)}, {"id", text_json(job->runs[0]->id)},
                  {"started", number_json(job->started)}, {"ended", number_json(job->ended)},
                  {"running", json_boolean(job->is_running)},
                  {"complete", is_known ? json_boolean(job->gaps == 0) : json_null()},
                  {"gaps", text_json(is_known ? gaps : NULL)},
                  {"cputime", count_json(job->cputime)}, {"missed", count_json(job->missed)},
                  {"events", figures_json(&job->events, as_count)},
                  {"duty", figures_json(&job->events, as_duty)},
                  {"derived", figures_json(&job->derived, as_number)},
                  {"formulas", figures_json(&job->formulas, as_number)},
                  {"node", OBJECT({"joules", number_json(use.joules)},
                                  {"memory_bytes", number_json(use.bytes)},
                                  {"estimated_share", number_json(use.share)})});
}

json_t *jobs_json(const struct records *records, const struct job_total *jobs, size_t count)
{
    json_t *array = json_array();

    ARRAY_FOREACH (job, jobs, count) {
        json_t *object = total_json(job), *nodes = json_array();

        ARRAY_FOREACH (run, job->runs, job->n_runs) {
            AUTO(job_total_clear) struct job_total part = {0};
            json_t *node = OBJECT({"host", text_json((*run)->node->name)});

            if (job->n_runs > 1) {
                part = job_total_of(run, 1);
                json_object_update_new(node, total_json(&part));
            }
            json_array_append_new(nodes, node);
        }
        json_object_set_new(object, "nodes", nodes);
        json_object_set_new(object, "unseen_nodes", whole_json(job->n_unseen));
        json_array_append_new(array, object);
    }
    return OBJECT({"jobs", array}, {"warnings", strings_json(&records->warnings)});
}
