// SPDX-License-Identifier: GPL-2.0-or-later
/* The [cgroup] section, from its text to a plan. test_jobs.c has the counting. */
#include "harness.h"

#include "config/presets.h"
#include "host/cgroups.h"

static const struct plan_event *for_cgroups(const struct scene *scene, const char *name)
{
    const struct plan_event *event = map_get(&scene->plan->cgroup_events.by_name, name);

    assert_non_null(event);
    return event;
}

TEST(paths_and_settings_are_taken_as_people_type_them)
{
    SCENE(scene, "xeon",
          "[ CGroup ]\r\n  /system.slice//*.service/ # units\r\n/sys/fs/cgroup/my job[0-9]\r\n/\r\n"
          "/sys/fs/cgroups\nMax = 12\nkeep=0\ncs\n");
    const struct plan_cgroups *cgroups = &scene->plan->cgroups;

    assert_int_equal(scene->diags.count, 0);
    assert_int_equal(cgroups->globs.count, 4);
    assert_string_equal(cgroups->globs.items[0], "/system.slice/*.service");
    assert_string_equal(cgroups->globs.items[1], "/my job[0-9]");
    assert_string_equal(cgroups->globs.items[2], "/");
    assert_string_equal(cgroups->globs.items[3], "/sys/fs/cgroups");
    assert_int_equal(cgroups->max, 12);
    assert_int_equal(cgroups->keep, 0);
}

TEST(a_wrong_line_names_its_cause_and_leaves_the_defaults)
{
    SCENE(scene, "xeon",
          "[cgroup]\n/a/**\n/a/../b\nmax=0\nmax=16385\nkeep=5m\nsystem.slice/x\ncs node\n"
          "/1/2/3/4/5/6/7/8/9/10/11/12/13/14/15/16/17\nfaults\n");

    assert_said(&scene->diags, DIAG_ERROR, 2, "a * for each level");
    assert_said(&scene->diags, DIAG_ERROR, 3, "'..' cannot be");
    assert_said(&scene->diags, DIAG_ERROR, 4, "from 1 to 16384");
    assert_said(&scene->diags, DIAG_ERROR, 5, "from 1 to 16384");
    assert_said(&scene->diags, DIAG_ERROR, 6, "whole seconds");
    assert_said(&scene->diags, DIAG_ERROR, 7, "starts with a slash");
    assert_said(&scene->diags, DIAG_ERROR, 8, "remove the placement");
    assert_said(&scene->diags, DIAG_ERROR, 9, "16 levels");
    assert_said(&scene->diags, DIAG_UNAVAILABLE, 10, "names no cgroups");
    assert_int_equal(scene->diags.count, 9);
    assert_int_equal(scene->plan->cgroups.max, 256);
    assert_int_equal(scene->plan->cgroups.keep, 300 * SECOND);
}

TEST(an_event_shares_a_counter_only_if_that_counts_the_same_everywhere)
{
    SCENE(scene, "xeon",
          "[cgroup]\n/a\ninstructions\ncycles\ncs\nFEW\nfaults:u\nbranches:D\n"
          "[perf]\ninstructions name=I\n{cycles,branches}\ncs 0\nfaults 0 name=FEW\n");

    assert_ptr_equal(for_cgroups(scene, "instructions")->source, planned(scene, "I"));
    assert_ptr_equal(for_cgroups(scene, "cycles")->source, planned(scene, "cycles"));
    assert_true(plan_is_on_every_cpu(scene->plan, for_cgroups(scene, "cs")->source));
    assert_holds(for_cgroups(scene, "FEW")->reason, "line 13 counts it on only some CPUs");
    assert_ptr_equal(for_cgroups(scene, "faults_u")->source, planned(scene, "faults_u"));
    assert_true(for_cgroups(scene, "branches_D")->source->encoding.attr.fields.pinned);
}

TEST(an_uncore_event_is_refused_and_not_counted_for_the_machine_either)
{
    SCENE(scene, "xeon", "[cgroup]\n/a\nuncore_imc_*.cas_count_read\n{cs,power/energy-pkg/}\n");

    assert_holds(for_cgroups(scene, "uncore_imc_1.cas_count_read")->reason, "uncore unit");
    assert_holds(for_cgroups(scene, "cs")->reason, "uncore unit");
    assert_int_equal(scene->plan->events.count, 0);
    assert_int_equal(diags_count(&scene->diags, DIAG_ERROR), 0);
}

TEST(a_derived_event_is_per_cgroup_only_with_all_its_members)
{
    SCENE(scene, "xeon",
          "[perf]\nfaults\n[cgroup]\n/a\ncs\n[part:derived]\ncs\nfaults\n"
          "[whole:derived]\nfaults\n||\ncs\n");

    assert_false(scene->plan->derived[0]->is_per_cgroup);
    assert_true(scene->plan->derived[1]->is_per_cgroup);
}

TEST(the_thirty_third_event_is_refused)
{
    AUTO_FREE char *text = xstrdup("[cgroup]\n/a");

    for (int i = 1; i <= 33; i++)
        text_append(&text, "\n", "r%x", i);
    SCENE(scene, "xeon", text);
    assert_int_equal(scene->plan->cgroup_events.count, 32);
    assert_said(&scene->diags, DIAG_ERROR, 35, "limit of 32 events");
}

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define ROOTLESS "/user.slice/user-1000.slice/user@1000.service"

TEST(a_preset_follows_each_job_in_each_layout_and_nothing_else)
{
    static const struct {
        const char *path, *job;
    } cgroups[] = {
        {"/system.slice"},
        {"/system.slice/slurmstepd.scope"},
        {"/system.slice/slurmstepd.scope/job_12", "12"},
        {"/system.slice/slurmstepd.scope/job_12/step_0"},
        {"/system.slice/slurmstepd.scope/system"},
        {"/system.slice/slurmstepd.scope/sAB12CD34EF500", "sAB12CD34EF500"},
        {"/system.slice/n1_slurmstepd.scope"},
        {"/system.slice/n1_slurmstepd.scope/job_7", "7"},
        {"/system.slice/a\\x2db.service", "a\\x2db.service"},
        {"/system.slice/system-getty.slice"},
        {"/system.slice/system-getty.slice/getty@tty1.service", "getty@tty1.service"},
        {"/user.slice"},
        {"/user.slice/user-1000.slice", "1000"},
        {"/kubepods.slice"},
        {"/kubepods.slice/kubepods-pod1a_2b.slice", "1a-2b"},
        {"/kubepods.slice/kubepods-burstable.slice"},
        {"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod3c_4d.slice", "3c-4d"},
        {"/kubepods"},
        {"/kubepods/pod5e-6f", "5e-6f"},
        {"/kubepods/besteffort"},
        {"/kubepods/besteffort/pod7a-8b", "7a-8b"},
        {"/kubepods/besteffort/pod7a-8b/c"},
        {"/kubepods/besteffort/pod7a-8b/c/slurmstepd.scope"},
        {"/kubepods/besteffort/pod7a-8b/c/slurmstepd.scope/job_8", "8"},
        {"/my-pods.slice"},
        {"/my-pods.slice/my-pods-kubepods.slice"},
        {"/my-pods.slice/my-pods-kubepods.slice/my-pods-kubepods-pod9_a.slice", "9-a"},
        {"/system.slice/kubepods-burstable-pod3c_4d.slice:cri-containerd:" ID, "3c-4d"},
        {"/system.slice/slurmstepd.scope/job_12/slurmstepd.scope"},
        {"/system.slice/slurmstepd.scope/job_12/slurmstepd.scope/job_7"},
        {"/pbs_jobs.service"},
        {"/pbs_jobs.service/jobs"},
        {"/pbs_jobs.service/jobs/31.1", "31"},
        {"/pbs_jobs.service/jobs/31.1/1"},
        {"/pbs_jobs.service/jobs/32.3", "32[2]"},
        {"/pbs_jobs.service/jobid"},
        {"/pbs_jobs.service/jobid/33[4].head.example", "33[4]"},
        {"/lsf"},
        {"/lsf/c1"},
        {"/lsf/c1/job.41.9876.1700000000", "41"},
        {"/system.slice/htcondor"},
        {"/system.slice/htcondor/condor_var_lib_condor_execute_slot1_2@n1", "slot1_2@n1"},
        {"/system.slice/htcondor/_condor_slot1_3@n1.example.slice", "slot1_3@n1.example"},
        {"/system.slice/htcondor/_condor_slot1_3@n1.example.slice/_condor_slot1_3@n1.scope"},
        {"/system.slice/docker-" ID ".scope", ID},
        {"/docker"},
        {"/docker/buildkit"},
        {"/docker/" ID, ID},
        {"/machine.slice"},
        {"/machine.slice/libpod-" ID ".scope", ID},
        {"/machine.slice/libpod-conmon-" ID ".scope"},
        {"/libpod_parent"},
        {"/libpod_parent/conmon"},
        {"/libpod_parent/libpod-" ID, ID},
        {ROOTLESS},
        {ROOTLESS "/user.slice"},
        {ROOTLESS "/user.slice/libpod-" ID ".scope", ID},
        {ROOTLESS "/user.slice/libpod-conmon-" ID ".scope"},
        {ROOTLESS "/user.slice/kubepods-pod1a_2b.slice"},
        {ROOTLESS "/slurmstepd.scope"},
        {ROOTLESS "/slurmstepd.scope/job_12"},
    };
    const char *machine = make_small_machine();
    SCENE(scene, machine,
          "[cgroup]\npreset=slurm\nPreset = "
          "Kubernetes\npreset=services\npreset=users\npreset=users\n"
          "preset=pbs\npreset=lsf\npreset=htcondor\npreset=containers\ncs\n");
    const struct plan_cgroups *plan = &scene->plan->cgroups;
    AUTO(finder_clear) struct cgroup_finder finder = FINDER_OF_NOTHING;
    AUTO(strings_clear) struct strings found = {0};

    assert_int_equal(scene->diags.count, 0);
    ARRAY_FOREACH (cgroup, cgroups, ARRAY_SIZE(cgroups))
        make_cgroup(machine, cgroup->path);
    finder_configure(&finder, plan->mount, &plan->globs, false);
    assert_null(finder_start_walk(&finder, false).path);
    while (finder_is_walking(&finder))
        strings_take(&found, finder_walk(&finder).path);
    ARRAY_FOREACH (cgroup, cgroups, ARRAY_SIZE(cgroups)) {
        AUTO_FREE char *job = presets_find_job(plan->presets, cgroup->path);
        bool is_followed = false;

        ARRAY_FOREACH (match, found.items, found.count)
            is_followed |= text_equal(*match, cgroup->path);
        assert_int_equal(is_followed, cgroup->job != NULL);
        assert_string_equal(job ? job : "", cgroup->job ? cgroup->job : "");
    }
    assert_null(presets_find_job(0, "/user.slice/user-1000.slice"));
    assert_true(kind_spans_nodes(presets_find_kind("/pbs_jobs.service/jobs/31.1")));
    assert_true(kind_spans_nodes(presets_find_kind("/lsf/c1/job.41.9876.1700000000")));
    assert_false(kind_spans_nodes(presets_find_kind("/htcondor/condor_execute_slot1")));
    assert_false(kind_spans_nodes(presets_find_kind("/docker/" ID)));
}

TEST(an_unknown_preset_names_those_that_there_are)
{
    SCENE(scene, "xeon", "[cgroup]\npreset=sge\n/a\ncs\n");

    assert_said(&scene->diags, DIAG_ERROR, 2,
                "preset=sge: write slurm, pbs, lsf, htcondor, kubernetes, containers, services or");
}

TEST(a_path_of_cgroup_v1_gets_a_warning)
{
    SCENE(scene, "xeon",
          "[cgroup]\n/sys/fs/cgroup/cpu,cpuacct/a\n/sys/fs/cgroup/memory\n/slurm_n1/uid_*/job_*\n"
          "/sys/fs/cgroup/cpu.slice\n/memory/*\ncs\n");

    for (unsigned line = 2; line <= 4; line++)
        assert_said(&scene->diags, DIAG_WARNING, line, "a path of cgroup v1");
    assert_int_equal(scene->diags.count, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_and_settings_are_taken_as_people_type_them),
        cmocka_unit_test(a_wrong_line_names_its_cause_and_leaves_the_defaults),
        cmocka_unit_test(an_event_shares_a_counter_only_if_that_counts_the_same_everywhere),
        cmocka_unit_test(an_uncore_event_is_refused_and_not_counted_for_the_machine_either),
        cmocka_unit_test(a_derived_event_is_per_cgroup_only_with_all_its_members),
        cmocka_unit_test(the_thirty_third_event_is_refused),
        cmocka_unit_test(a_preset_follows_each_job_in_each_layout_and_nothing_else),
        cmocka_unit_test(an_unknown_preset_names_those_that_there_are),
        cmocka_unit_test(a_path_of_cgroup_v1_gets_a_warning),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
