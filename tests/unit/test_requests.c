// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The whole agent in this process, with slices of one step. Between any two slices it gets every
 * type of request that pmcd can send, so that the sanitizers see each state that a client can.
 */
#include "harness.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "agent/domain.h"
#include "agent/metrics.h"
#include "fake_perf.h"

#define CALL(request, ...) dispatch.version.seven.request(__VA_ARGS__, the_agent.pmda)

#define KEPT "[dynamic]\ncpu-clock name=kept\n"
#define FIRST_FILE                                                                                 \
    KEPT "context-switches "                                                                       \
         "name=x\n{faults,migrations}\n[sum:derived]\nx\nkept\n[cgroup]\n/"                        \
         "*\nkeep=0\nx\n{minor-faults,major-faults}\n"

static pmdaInterface dispatch;
static const char *machine;
static char *home;

/* Every PMID that has been listed, since a logger goes on asking for them. */
static pmID pmids[1024];
static int n_pmids;

static unsigned n_rounds;
static int64_t last_kept;

static void learn(pmID pmid)
{
    for (int i = 0; i < n_pmids; i++)
        if (pmids[i] == pmid)
            return;
    assert_true(n_pmids < (int) ARRAY_SIZE(pmids));
    pmids[n_pmids++] = pmid;
}

static pmID pmid_of(const char *name)
{
    pmID pmid = PM_ID_NULL;

    assert_int_equal(CALL(pmid, name, &pmid), 0);
    return pmid;
}

static void ask_for_names(void)
{
    ARRAY_FOREACH (def, metric_defs, n_metric_defs) {
        AUTO_FREE char *name =
            xasprintf("perfevent.%.*s", (int) strcspn(def->name, "*"), def->name);
        AUTO_FREE char **names = NULL;
        AUTO_FREE char **children = NULL;
        AUTO_FREE int *kinds = NULL;
        AUTO_FREE int *no_kinds = NULL;
        int count;

        if (strchr(def->name, '*'))
            name[strlen(name) - 1] = '\0';
        CALL(children, name, false, &children, &kinds);
        count = CALL(children, name, true, &names, &no_kinds);
        for (int i = 0; i < count; i++)
            learn(pmid_of(names[i]));
    }
}

static void ask_for_labels(int ident, int type)
{
    pmLabelSet *labels = NULL;
    int count = CALL(label, ident, type, &labels);

    if (labels)
        pmFreeLabelSets(labels, type == PM_LABEL_INSTANCES && count > 0 ? count : 1);
}

static void ask_about_metric(pmID pmid)
{
    AUTO_FREE char **names = NULL;
    bool is_known = CALL(name, pmid, &names) == 1;
    pmValueSet set = {pmid, 1, PM_VAL_INSITU, {{(int) PM_IN_NULL, {.lval = 1}}}};
    pmDesc desc;
    char *text;

    assert_int_equal(CALL(desc, pmid, &desc), is_known ? 0 : PM_ERR_PMID);
    assert_true(!is_known || pmid_of(names[0]) == pmid);
    for (int type = PM_TEXT_ONELINE; type <= PM_TEXT_HELP; type++) {
        assert_int_equal(CALL(text, (int) pmid, PM_TEXT_PMID | type, &text) == 0, is_known);
        assert_true(!is_known || text[0] != '\0');
    }
    ask_for_labels((int) pmid, PM_LABEL_ITEM);
    assert_int_equal(CALL(store, &(pmdaResult){.numpmid = 1, .vset = {&set}}),
                     is_known ? PM_ERR_PERMISSION : PM_ERR_PMID);
}

static void ask_for_instances(pmInDom indom, int number, char *name)
{
    pmInResult *result = NULL;

    if (CALL(instance, indom, number, name, &result) < 0)
        return;
    for (int i = 0; result->namelist && i < result->numinst; i++)
        free(result->namelist[i]);
    free(result->namelist);
    free(result->instlist);
    free(result);
}

/* The first value of one metric, or NO_VALUE. */
static int64_t fetch_all(pmID watched)
{
    pmdaResult *result;
    pmValueSet **sets;
    pmAtomValue atom = {.ll = NO_VALUE};

    /* The client is root only here, for readings with no limit. Root's stores would reload. */
    client_numbered(0)->is_root = true;
    assert_int_equal(CALL(fetch, n_pmids, pmids, &result), 0);
    client_numbered(0)->is_root = false;
    assert_int_equal(result->numpmid, n_pmids);
    sets = result->vset;
    ARRAY_FOREACH (set, sets, n_pmids)
        if ((*set)->pmid == watched && (*set)->numval > 0)
            pmExtractValue((*set)->valfmt, (*set)->vlist, PM_TYPE_64, &atom, PM_TYPE_64);
    the_agent.pmda->e_resultCallBack(result);
    return atom.ll;
}

static pmInDom indom_numbered(unsigned which)
{
    return pmInDom_build(PERFEVENT, FIRST_INDOM_SERIAL + which);
}

/* The profile holds `count` instances, of which the first is one that never was. */
static void ask_under_profile(int state, int count)
{
    int instances[] = {12345, 1, (int) PM_IN_NULL};
    pmInDomProfile domains[N_INDOMS + 1];
    pmProfile profile = {PM_PROFILE_INCLUDE, N_INDOMS + 1, domains};

    for (unsigned i = 0; i <= N_INDOMS; i++)
        domains[i] = (pmInDomProfile){indom_numbered(i), state, count, instances};
    CALL(profile, &profile);
    for (unsigned i = 0; i <= N_INDOMS; i++)
        ask_for_labels((int) indom_numbered(i), PM_LABEL_INSTANCES);
    fetch_all(PM_ID_NULL);
    CALL(profile, NULL);
}

static void ask_everything(void)
{
    int64_t kept;
    char *text;

    n_rounds++;
    ask_for_names();
    for (int i = 0; i < n_pmids; i++)
        ask_about_metric(pmids[i]);
    for (unsigned i = 0; i <= N_INDOMS; i++) {
        ask_for_instances(indom_numbered(i), (int) PM_IN_NULL, NULL);
        ask_for_instances(indom_numbered(i), 12345, NULL);
        ask_for_instances(indom_numbered(i), (int) PM_IN_NULL, (char[]){"cpu1"});
        ask_for_labels((int) indom_numbered(i), PM_LABEL_INDOM);
        CALL(text, (int) indom_numbered(i), PM_TEXT_INDOM | PM_TEXT_HELP, &text);
    }
    for (int count = 0; count <= 3; count++) {
        ask_under_profile(PM_PROFILE_EXCLUDE, count);
        ask_under_profile(PM_PROFILE_INCLUDE, count);
    }

    /* An event that no change touches has its value all the way through. */
    fake_run(PERF_COUNT_SW_CPU_CLOCK, 0, 1, 1, 100);
    kept = fetch_all(pmid_of("perfevent.hwcounters.kept.value"));
    assert_true(kept >= last_kept);
    last_kept = kept;
}

static bool is_working(void)
{
    return engine_deadline(the_agent.engine) == 0 || follow_deadline(the_agent.follower) == 0;
}

/* Returns the number of slices. */
static unsigned work_and_ask(void)
{
    unsigned before = n_rounds;

    do {
        agent_work(&the_agent);
        ask_everything();
    } while (agent_is_changing(&the_agent) || the_agent.pause.is_switching || is_working());
    return n_rounds - before;
}

static void reload(const char *text)
{
    put(machine, "perfevent.conf", text);
    the_agent.wants_reload = true;
}

static int start_agent(void **state)
{
    static char path[4096];

    fake_perf_reset(state);
    machine = make_small_machine();
    home = xasprintf("%s/%s", getenv("MACHINES"), machine);
    snprintf(path, sizeof(path), "%s/perfevent.conf", home);
    put(machine, "perfevent.conf", FIRST_FILE);
    put(machine, "perfevent/perflock", "");
    put(machine, IDS_PATH, "");
    make_cgroup(machine, "/a");
    make_cgroup(machine, "/b");

    the_agent = (struct agent){path, {home}, .slice = 0};
    serve_init(&dispatch);
    agent_open_files(&the_agent, home, home);
    agent_start(&the_agent);
    while (is_working())
        agent_work(&the_agent);

    n_pmids = 0;
    last_kept = 0;
    learn(pmID_build(PERFEVENT, 4000, 7));
    ask_everything();
    return 0;
}

/* A process's own locks are invisible to it, so a child holds this one. */
static pid_t hold_lock(void)
{
    AUTO_FREE char *path = xasprintf("%s/perfevent/" LOCK_NAME, home);
    pid_t child = fork();

    if (child == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
            lock_take(lock_open(path), &whole_machine) == 0)
            raise(SIGSTOP);
        _exit(EXIT_FAILURE);
    }
    assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
    server_notice(the_agent.pause.server);
    return child;
}

static void release_lock(pid_t child)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    server_notice(the_agent.pause.server);
}

static void set_online(const char *cpus)
{
    put(machine, "sys/devices/system/cpu/online", cpus);
    agent_notice(&the_agent, &(struct host_changes){CPUSET_OF(1)});
}

TEST(every_request_is_answered_at_each_slice_of_a_reload)
{
    static const char *const files[] = {
        KEPT "context-switchs name=x\nfaults\n[sum:derived]\nx\n[cgroup]\n/*\nx\n"
             "[formulas]\nf = x / sum\ng = cs * #num_cpus_online\n",
        KEPT "[formulas]\nf = minor\\-faults / duration_time\ng = nonesuch\n[cgroup]\n/*\n",
        KEPT
        "faults name=x\n{migrations,faults}\n[sum:derived]\nx 2.0\n[cgroup]\n/b\nx\nminor-faults\n",
        KEPT "cs wrong\n",
        KEPT,
        FIRST_FILE,
    };
    unsigned n_slices = 0;

    ARRAY_FOREACH (file, files, ARRAY_SIZE(files)) {
        reload(*file);
        n_slices += work_and_ask();
    }
    assert_true(n_slices > 100);
}

TEST(a_reload_may_come_at_any_slice_of_another)
{
    bool was_changing = true;

    for (int n_slices = 1; was_changing; n_slices++) {
        reload(KEPT "faults name=x\n[sum:derived]\nx\n[cgroup]\n/*\nx\n");
        for (int i = 0; i < n_slices; i++)
            agent_work(&the_agent);
        was_changing = agent_is_changing(&the_agent);
        reload(FIRST_FILE);
        agent_work(&the_agent);
        ask_everything();
        while (is_working())
            agent_work(&the_agent);
        assert_int_equal(engine_summarize(the_agent.engine).n_counters, 2 * 6);
        assert_true(fetch_all(pmid_of("perfevent.cgroup.hwcounters.x.value")) != NO_VALUE);
    }
}

TEST(every_request_is_answered_at_each_slice_of_a_pause)
{
    pid_t holder = hold_lock();

    reload(KEPT "faults name=x\n[cgroup]\n/*\nx\n");
    work_and_ask();
    assert_int_equal(series_state(series_in(the_agent.engine, SCOPE_CGROUP, "x")), STATE_PAUSED);
    assert_int_equal(engine_summarize(the_agent.engine).n_counters, 0);
    release_lock(holder);
    work_and_ask();
    assert_int_equal(engine_summarize(the_agent.engine).n_counters, 2 * 2);
}

TEST(every_request_is_answered_at_each_slice_of_a_hotplug)
{
    set_online("0");
    assert_true(work_and_ask() > 20);
    assert_int_equal(engine_summarize(the_agent.engine).n_counters, 6);
    set_online("0-1");
    remove_cgroup(machine, "/a");
    work_and_ask();
    assert_int_equal(engine_summarize(the_agent.engine).n_counters, 2 * 6);
    assert_int_equal(the_agent.catalog.indoms.table[INDOM_CGROUPS].it_numinst, 1);
}

/* A client of that user connects, and fetches a count until it is refused. */
static int count_readings(unsigned uid)
{
    AUTO_FREE char *text = xasprintf("%u", uid);
    pmID pmid = pmid_of("perfevent.hwcounters.kept.value");
    int count = -1;

    CALL(attribute, 1, PMDA_ATTR_USERID, text, (int) strlen(text) + 1);
    the_agent.pmda->e_context = 1;
    for (bool is_refused = false; !is_refused; count++) {
        pmdaResult *result;

        assert_int_equal(CALL(fetch, 1, &pmid, &result), 0);
        is_refused = result->vset[0]->numval == PM_ERR_AGAIN;
    }
    the_agent.pmda->e_endCallBack(1);
    return count;
}

TEST(users_who_find_the_table_full_share_one_allowance)
{
    int burst, total;

    fake_perf.now = clock_now();
    total = burst = count_readings(1);
    assert_in_range(burst, 100, 103);
    for (unsigned uid = 2; uid <= 10240; uid++)
        total += count_readings(uid);
    assert_int_equal(total, 1024 * burst);
    assert_int_equal(the_agent.limits.n_accounts, 1024);

    fake_perf.now += SECOND / 2;
    assert_int_equal(count_readings(1), 50);
    fake_perf.now += 2 * SECOND;
    assert_int_equal(count_readings(20000), burst);
    assert_int_equal(count_readings(20001), burst);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(every_request_is_answered_at_each_slice_of_a_reload, start_agent),
        cmocka_unit_test_setup(a_reload_may_come_at_any_slice_of_another, start_agent),
        cmocka_unit_test_setup(every_request_is_answered_at_each_slice_of_a_pause, start_agent),
        cmocka_unit_test_setup(every_request_is_answered_at_each_slice_of_a_hotplug, start_agent),
        cmocka_unit_test_setup(users_who_find_the_table_full_share_one_allowance, start_agent),
    };
    int status = 0;

    pmdaDaemon(&dispatch, PMDA_INTERFACE_7, (char[]){"test"}, PERFEVENT, NULL, NULL);

    /* The agent logs each of thousands of reloads. The sanitizers write to the descriptor. */
    stderr = fopen("/dev/null", "we");

    /* The agent lives until its process ends, so each test has a process of its own. */
    ARRAY_FOREACH (test, tests, ARRAY_SIZE(tests)) {
        const struct CMUnitTest one[] = {*test};
        pid_t child = fork();
        int own_status;

        if (child == 0)
            exit(cmocka_run_group_tests(one, NULL, NULL));
        if (child < 0 || waitpid(child, &own_status, 0) < 0 || own_status != 0)
            status = EXIT_FAILURE;
    }
    return status;
}
