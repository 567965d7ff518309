// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness.h"

#include <glob.h>

#include "base/file.h"
#include "fake_perf.h"

static const struct perf_event_attr *attr_of(const struct scene *scene, const char *name)
{
    const struct plan_event *event = planned(scene, name);

    assert_string_equal(event->verdict == PLAN_COUNT ? "" : event->reason, "");
    return &event->encoding.attr.fields;
}

TEST(perfs_spellings_work_in_any_section_as_they_are_copied)
{
    SCENE(scene, "xeon",
          "[perf]\ncpu/event=0xc0, umask=1 ,name='INST_RETIRED.PREC'/u 0\nmsr/tsc/\n"
          "[dynamic]\nCPU/name=first,event=60/:k\nsched:sched_switch\nsched:sched_switch:u\n"
          "uncore_type_6_1/cas_count_read/\naperf\ncpu.instructions:u\n");

    assert_int_equal(attr_of(scene, "INST_RETIRED.PREC")->config, 0x1c0);
    assert_cpus(&planned(scene, "INST_RETIRED.PREC")->group->cpus, "0");
    assert_false(attr_of(scene, "msr_tsc_")->exclude_guest);
    assert_true(attr_of(scene, "first")->exclude_user);
    assert_int_equal(attr_of(scene, "sched_sched_switch")->config, 372);
    assert_true(attr_of(scene, "sched_sched_switch_u")->exclude_kernel);
    assert_int_equal(attr_of(scene, "uncore_imc_1_cas_count_read_")->type, 15);
    assert_string_equal(planned(scene, "uncore_imc_1_cas_count_read_")->encoding.scale_unit, "MiB");
    assert_int_equal(attr_of(scene, "aperf")->config, 1);
    assert_true(attr_of(scene, "cpu.instructions_u")->exclude_kernel);
    assert_int_equal(scene->diags.count, 0);
}

TEST(h_and_g_choose_the_host_and_guests)
{
    SCENE(scene, "xeon", "[perf]\nr00c0:H\nr00c0:G\nr00c0:GH\ncycles:u:H\n");

    assert_true(attr_of(scene, "r00c0_H")->exclude_guest &&
                !attr_of(scene, "r00c0_H")->exclude_host);
    assert_false(attr_of(scene, "r00c0_H")->exclude_user ||
                 attr_of(scene, "r00c0_H")->exclude_kernel);
    assert_true(!attr_of(scene, "r00c0_G")->exclude_guest &&
                attr_of(scene, "r00c0_G")->exclude_host);
    assert_false(attr_of(scene, "r00c0_GH")->exclude_guest ||
                 attr_of(scene, "r00c0_GH")->exclude_host);

    /* Whether libpfm4 excludes the hypervisor too depends on the CPU that this runs on. */
    assert_true(attr_of(scene, "cycles_u_H")->exclude_kernel &&
                attr_of(scene, "cycles_u_H")->exclude_guest);
    assert_false(attr_of(scene, "cycles_u_H")->exclude_user);
}

TEST(a_term_left_open_can_be_given_between_the_slashes)
{
    SCENE(scene, "power", "[dynamic]\nhv_24x7/PM_PB_CYC,chip=1/ name=a\nhv_24x7/PM_PB_CYC/\n");

    assert_int_equal(attr_of(scene, "a")->config, 0x11800010001);
    assert_said(&scene->diags, DIAG_ERROR, 3, "chip:N");
}

TEST(a_fault_is_named_with_what_would_be_valid)
{
    static const struct {
        const char *line;
        enum severity severity;
        const char *cause;
    } cases[] = {
        {"cpu/event=0xc0 node", DIAG_ERROR, "lacks its closing slash"},
        {"cpu/event=0x1c0/", DIAG_ERROR,
         "event=0x1c0 does not fit: on PMU cpu the largest value is 0xff"},
        {"cpu/event=c0/", DIAG_ERROR, "event=c0: the value must be a decimal or 0x"},
        {"cpu/event/", DIAG_ERROR, "'event' has 8 bits and needs a value"},
        {"cpu/event=1,event=2/", DIAG_ERROR, "'event' is given twice"},
        {"cpu/instructions,mem-loads/", DIAG_ERROR, "'mem-loads' is a second event"},
        {"cpu/event=1,,inv/", DIAG_ERROR, "is not the name of a term"},
        {"cpu//", DIAG_ERROR, "needs a PMU, and an event or terms"},
        {"cpu/event=1/upp", DIAG_ERROR,
         "'p' in 'upp' is not a modifier for counting; those are u, k"},
        {"cpu/event=1/,cs", DIAG_ERROR, "a line of its own"},
        {"{cs,faults", DIAG_ERROR, "lacks its closing }"},
        {"cs}", DIAG_ERROR, "a brace out of place"},
        {"{cs,{faults}}", DIAG_ERROR, "not a modifier"},
        {"{cs,}", DIAG_ERROR, "an event is missing"},
        {"{cs,cs}", DIAG_ERROR, "in the group twice"},
        {"{no_such,no_such}", DIAG_ERROR, "in the group twice"},
        {"{cs 0,faults}", DIAG_ERROR, "put one after the }"},
        {"{cs,faults} name=x", DIAG_ERROR, "inside the braces"},
        {"{cs,faults:D}", DIAG_ERROR, "only a whole group can be pinned"},
        {"{cs,RAPL:PACKAGE_ENERGY}", DIAG_ERROR, "cannot be in a group"},
        {"cpu/evnt=1/", DIAG_UNAVAILABLE,
         "no term 'evnt', nor such an event; its terms are any, cmask"},
        {"uncore_cha_*.x", DIAG_UNAVAILABLE,
         "matches 'uncore_cha_*'; among those it has are software, cpu"},
        {"cha/event=1/", DIAG_UNAVAILABLE, "no PMU on this host matches 'cha'"},
        {"cas_count_read", DIAG_UNAVAILABLE, "a glob such as *.cas_count_read"},
        {"sched:sched_swich", DIAG_UNAVAILABLE, "nearest spelling is sched:sched_switch"},
    };

    ARRAY_FOREACH (bad, cases, ARRAY_SIZE(cases)) {
        AUTO_FREE char *text = xasprintf("[dynamic]\n%s\nmigrations\n", bad->line);
        SCENE(scene, "xeon", text);

        assert_said(&scene->diags, bad->severity, 2, bad->cause);
        assert_int_equal(plan_count_counters(&scene->plan->events), 8);
    }
}

TEST(a_name_from_perfs_tables_is_answered_with_the_term_form)
{
    SCENE(scene, "zen", "[dynamic]\nl3_accesses\nsched:sched_switch\n");

    assert_said(&scene->diags, DIAG_UNAVAILABLE, 2, "amd_l3/event=...,umask=.../");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 3, "mount -t tracefs");
}

TEST(a_pattern_gives_the_metrics_of_listing_each_pmu)
{
    static const struct {
        const char *machine;
        const char *line;
        const char *names;
    } cases[] = {
        {"xeon", "uncore_imc_*.cas_count_read",
         "uncore_imc_0.cas_count_read uncore_imc_1.cas_count_read"},
        {"xeon", "imc/event=4/", "uncore_imc_0_event_4_ uncore_imc_1_event_4_"},
        {"xeon", "imc*/event=4/ name=n",
         "n.uncore_imc_0 n.uncore_imc_1 n.uncore_imc_free_running_0"},
        {"sapphire", "imc_1/event=4,name=n/", "n.uncore_imc_1"},
        {"sapphire", "uncore_imc_[01].cas_count_read name=n", "n.uncore_imc_0 n.uncore_imc_1"},
        {"xeon", "{imc/r1,name=a/,imc/r2,name=b/}",
         "a.uncore_imc_0 b.uncore_imc_0 a.uncore_imc_1 b.uncore_imc_1"},
    };

    ARRAY_FOREACH (known, cases, ARRAY_SIZE(cases)) {
        AUTO_FREE char *text = xasprintf("[perf]\n%s\n", known->line);
        AUTO_FREE char *names = NULL;
        SCENE(scene, known->machine, text);

        ARRAY_FOREACH (event, scene->plan->events.items, scene->plan->events.count) {
            assert_int_equal((*event)->verdict, PLAN_COUNT);
            text_append(&names, " ", "%s", (*event)->name);
        }
        assert_string_equal(names, known->names);
    }
}

static double sum_on(struct engine *engine, int cpu)
{
    return fetch_total(engine, series_in(engine, SCOPE_CPU, "x"), cpu);
}

static int refuse_umc_1(const union perf_attr *attr, int cpu)
{
    (void) cpu;
    return attr->fields.type == 21 ? -EBUSY : 0;
}

TEST(a_pattern_as_a_member_is_the_sum_on_each_cpu_and_never_part_of_it)
{
    SCENE(scene, "zen", "[dynamic]\namd_umc/event=0xa,name=cas/\n[x:derived]\ncas 64.0\n");
    SCENE(short_one, "xeon",
          "[dynamic]\nuncore_imc_0.cas_count_read\n[x:derived]\nuncore_imc_*.cas_count_read\n");
    ENGINE(whole);
    ENGINE(broken);

    apply(whole, scene);
    for (unsigned i = 0; i < 3; i++)
        fake_perf.counters[i].reading.value = 1U << i;
    assert_true(sum_on(whole, 0) == 3 * 64);
    assert_true(sum_on(whole, 4) == 4 * 64);

    fake_perf.refuse = refuse_umc_1;
    apply(broken, scene);
    assert_true(sum_on(broken, 0) == -1 && sum_on(broken, 4) == -1);
    assert_holds(short_one->plan->derived[0]->alternatives[0].flaw,
                 "uncore_imc_1.cas_count_read is not configured");
}

TEST(a_groups_modifiers_reach_each_member_and_only_its_leader_is_pinned)
{
    SCENE(scene, "xeon", "[perf]\n{cycles, cpu/event=0xc4/k ,cs name=n}:uD 1-2\n");

    assert_true(attr_of(scene, "cycles_u")->pinned && attr_of(scene, "cycles_u")->exclude_kernel);
    assert_false(attr_of(scene, "cpu_event_0xc4_ku")->exclude_user);
    assert_false(attr_of(scene, "n")->pinned);
    assert_ptr_equal(planned(scene, "n")->group->members[0], planned(scene, "cycles_u"));
    assert_cpus(&planned(scene, "n")->group->cpus, "1-2");
}

TEST(a_group_is_read_once_and_scaled_as_one)
{
    SCENE(scene, "xeon", "[perf]\n{cs,faults} 0\n");
    ENGINE(engine);

    apply(engine, scene);
    fake_run(PERF_COUNT_SW_CONTEXT_SWITCHES, 0, 100, 1000, 25);
    fake_run(PERF_COUNT_SW_PAGE_FAULTS, 0, 300, 1000, 26);
    assert_int_equal(fetch_count(engine, series_in(engine, SCOPE_CPU, "faults"), 0), 1200);
    assert_int_equal(tally_count(series_tally(series_in(engine, SCOPE_CPU, "cs"), 0)), 400);
    assert_int_equal(fake_perf.counters[0].n_reads + fake_perf.counters[1].n_reads, 1);
}

TEST(a_group_counts_whole_or_not_at_all)
{
    SCENE(scene, "alderlake",
          "[perf]\n{cs,no_such}\n{cpu_core/r1/,cpu_atom/r1/}\n{cycles,cpu_atom/r2/}\nfaults\n"
          "{faults,migrations}\n{cpu-clock name=faults,task-clock}\n");

    assert_holds(planned(scene, "cs")->reason, "its group's member no_such cannot count");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 3, "cpu_atom/r1/: it shares no CPU");
    assert_cpus(&planned(scene, "cycles")->group->cpus, "4-7");
    assert_ptr_equal(planned(scene, "faults_2")->group, planned(scene, "migrations")->group);
    assert_said(&scene->diags, DIAG_ERROR, 7, "the name faults is taken");
    assert_null(map_get(&scene->plan->events.by_name, "task_clock"));
}

TEST(topdown_events_need_slots_and_say_so)
{
    SCENE(scene, "alderlake",
          "[dynamic]\n{slots,topdown-retiring}\ncpu_core.topdown-be-bound\ncpu_atom.topdown-bad-"
          "spec\n"
          "{cpu_core.instructions,cpu_core/topdown-fe-bound/}\n");

    assert_int_equal(attr_of(scene, "topdown_retiring")->config, 0x8000);
    assert_cpus(&planned(scene, "topdown_retiring")->group->cpus, "0-3");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 3,
                "write {cpu_core.slots,cpu_core.topdown-be-bound}");
    assert_int_equal(attr_of(scene, "cpu_atom.topdown_bad_spec")->config, 0x73);
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 5, "a group that slots leads");
}

TEST(on_a_hybrid_cpu_the_pmu_chooses_the_cores)
{
    SCENE(scene, "alderlake", "[perf]\ncycles\ncpu_atom/cycles/\ncpu_core/event=0x3c/\n");

    assert_cpus(&planned(scene, "cycles")->group->cpus, "0-7");
    assert_cpus(&planned(scene, "cpu_atom_cycles_")->group->cpus, "4-7");
    assert_int_equal(attr_of(scene, "cpu_atom_cycles_")->type, PERF_TYPE_HARDWARE);
    assert_cpus(&planned(scene, "cpu_core_event_0x3c_")->group->cpus, "0-3");
}

TEST(isolated_cpus_count_with_a_note_unless_they_are_skipped)
{
    SCENE(counted, "sapphire", "[perf]\nfaults\ncs\n");
    SCENE(skipped, "sapphire", "[perf]\nfaults\ncs 1-2\n[OPTIONS]\nskip_cpus = Isolated\n");

    assert_cpus(&planned(counted, "faults")->group->cpus, "0-3");
    assert_said(&counted->diags, DIAG_NOTE, 2, "skip_cpus=isolated");
    assert_int_equal(counted->diags.count, 1);
    assert_cpus(&planned(skipped, "faults")->group->cpus, "0-1");
    assert_true(plan_is_on_every_cpu(skipped->plan, planned(skipped, "faults")));
    assert_cpus(&planned(skipped, "cs")->group->cpus, "1");
    assert_said(&skipped->diags, DIAG_UNAVAILABLE, 3, "CPU 2, which is in skip_cpus");
}

TEST(no_placement_and_no_uncore_event_reaches_a_skipped_cpu)
{
    SCENE(scene, "xeon",
          "[options]\nskip_cpus=0,2-3\nskip=1\nskip_cpus=1-\n[dynamic]\ncs node\nfaults cpu_rr\n"
          "power.energy-pkg\npower.energy-ram package\n");

    assert_cpus(&planned(scene, "cs")->group->cpus, "1,4,6");
    assert_cpus(&planned(scene, "faults")->group->cpus, "1");
    assert_cpus(&planned(scene, "power.energy_pkg")->group->cpus, "4");
    assert_cpus(&planned(scene, "power.energy_ram")->group->cpus, "4");
    assert_holds(planned(scene, "power.energy_ram")->reason, "it needs CPU 0");
    assert_said(&scene->diags, DIAG_ERROR, 3, "'skip' is not an option");
    assert_said(&scene->diags, DIAG_ERROR, 4, "write 'isolated', or a CPU list");
}

/* Only a line that needs the vendor's tables may be unavailable, and then it says so. */
TEST(every_example_resolves_on_intel_and_amd)
{
    glob_t files;

    assert_int_equal(glob("docs/examples/*.conf", 0, NULL, &files), 0);
    for (size_t i = 0; i < 2 * files.gl_pathc; i++) {
        AUTO_FREE char *text = NULL;
        size_t length;
        int r = file_read(files.gl_pathv[i / 2], FILE_NO_WAIT, CONFIG_MAX_FILE, &text, &length);
        AUTO_FREE char *whole = xasprintf("%s[options]\ntables=/nonexistent\n", text);
        SCENE(scene, i % 2 ? "zen" : "sapphire", whole);
        ENGINE(engine);

        assert_int_equal(r, 0);
        apply(engine, scene);
        ARRAY_FOREACH (diag, scene->diags.items, scene->diags.count)
            if (diag->severity != DIAG_NOTE)
                assert_holds(diag->text, "run 'pcp perfevent tables'");
    }
    globfree(&files);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(perfs_spellings_work_in_any_section_as_they_are_copied,
                               fake_perf_reset),
        cmocka_unit_test_setup(h_and_g_choose_the_host_and_guests, fake_perf_reset),
        cmocka_unit_test_setup(a_term_left_open_can_be_given_between_the_slashes, fake_perf_reset),
        cmocka_unit_test_setup(a_fault_is_named_with_what_would_be_valid, fake_perf_reset),
        cmocka_unit_test_setup(a_name_from_perfs_tables_is_answered_with_the_term_form,
                               fake_perf_reset),
        cmocka_unit_test_setup(a_pattern_gives_the_metrics_of_listing_each_pmu, fake_perf_reset),
        cmocka_unit_test_setup(a_pattern_as_a_member_is_the_sum_on_each_cpu_and_never_part_of_it,
                               fake_perf_reset),
        cmocka_unit_test_setup(a_groups_modifiers_reach_each_member_and_only_its_leader_is_pinned,
                               fake_perf_reset),
        cmocka_unit_test_setup(a_group_is_read_once_and_scaled_as_one, fake_perf_reset),
        cmocka_unit_test_setup(a_group_counts_whole_or_not_at_all, fake_perf_reset),
        cmocka_unit_test_setup(topdown_events_need_slots_and_say_so, fake_perf_reset),
        cmocka_unit_test_setup(on_a_hybrid_cpu_the_pmu_chooses_the_cores, fake_perf_reset),
        cmocka_unit_test_setup(isolated_cpus_count_with_a_note_unless_they_are_skipped,
                               fake_perf_reset),
        cmocka_unit_test_setup(no_placement_and_no_uncore_event_reaches_a_skipped_cpu,
                               fake_perf_reset),
        cmocka_unit_test_setup(every_example_resolves_on_intel_and_amd, fake_perf_reset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
