// SPDX-License-Identifier: GPL-2.0-or-later
/* Any bytes, as perfevent.conf on each made-up machine, give a plan that holds together. */
#include "fuzz.h"

#include "plan/plan.h"

static const char *const machines[] = {"xeon", "zen", "alderlake", "neoverse", "power"};

static const struct host *host_numbered(size_t i)
{
    static struct sysroot roots[ARRAY_SIZE(machines)];
    static struct host *hosts[ARRAY_SIZE(machines)];

    if (!hosts[i]) {
        roots[i].prefix = xasprintf("%s/%s", getenv("MACHINES"), machines[i]);
        hosts[i] = host_scan(&roots[i]);
        REQUIRE(!hosts[i]->fault);
    }
    return hosts[i];
}

static void check_event(const struct plan *plan, const struct plan_event *event)
{
    AUTO(cpuset_clear)
    struct cpuset absent = cpuset_without(&event->group->cpus, &plan->usable);

    REQUIRE(map_get(&plan->events.by_name, event->name) == event);
    REQUIRE(name_check(event->name, NULL) == 0 && !strpbrk(event->name, " \n"));
    REQUIRE(absent.n_ranges == 0);
    ARRAY_FOREACH (member, event->group->members, event->group->n_members)
        REQUIRE(map_get(&plan->events.by_name, (*member)->name) == *member &&
                (*member)->group == event->group && (*member)->verdict == event->verdict);
    if (event->verdict == PLAN_COUNT)
        REQUIRE(event->group->cpus.n_ranges > 0);
    else
        REQUIRE(event->group->cpus.n_ranges == 0 && event->reason && event->reason[0] != '\0');
}

static void check_formula(const struct plan_formula *formula)
{
    REQUIRE(name_check(formula->name, NULL) == 0 && formula->scopes & 1U << SCOPE_HOST);
    REQUIRE(formula->verdict == PLAN_COUNT || formula->reason);
    ARRAY_FOREACH (operand, formula->operands,
                   formula->verdict == PLAN_COUNT ? formula->n_operands : 0)
        REQUIRE(operand->derived || operand->n_events > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(diags_clear) struct diags diags = {0};
    struct config *config = config_parse("test.conf", (const char *) data, size, &diags);
    const struct plan *plan =
        plan_build(config, host_numbered(size % ARRAY_SIZE(machines)),
                   &(struct plan_options){size % 7 == 0 ? NAMES_OLD : NAMES_STRICT}, &diags);

    config_free(config);
    ARRAY_FOREACH (event, plan->events.items, plan->events.count)
        check_event(plan, *event);
    REQUIRE(plan->cgroup_events.count <= CONFIG_MAX_CGROUP_EVENTS);
    ARRAY_FOREACH (event, plan->cgroup_events.items, plan->cgroup_events.count)
        REQUIRE((*event)->source
                    ? (*event)->source == map_get(&plan->events.by_name, (*event)->source->name)
                    : (*event)->reason != NULL);
    ARRAY_FOREACH (derived, plan->derived, plan->n_derived)
        ARRAY_FOREACH (alternative, (*derived)->alternatives, (*derived)->n_alternatives)
            REQUIRE(alternative->flaw || alternative->n_members > 0);
    ARRAY_FOREACH (formula, plan->formulas, plan->n_formulas)
        check_formula(*formula);
    plan_free(plan);
    return 0;
}
