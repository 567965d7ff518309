// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness.h"

#include "base/file.h"

#define assert_encoding(scene, name, expected_type, expected_config, expected_config1)             \
    do {                                                                                           \
        const struct plan_event *event = planned(scene, name);                                     \
        assert_int_equal(event->verdict, PLAN_COUNT);                                              \
        assert_int_equal(event->encoding.attr.fields.type, expected_type);                         \
        assert_int_equal(event->encoding.attr.fields.config, expected_config);                     \
        assert_int_equal(event->encoding.attr.fields.config1, expected_config1);                   \
    } while (0)

TEST(only_the_first_matching_section_is_used_even_if_empty)
{
    SCENE(scene, "xeon", "[no_such_pmu]\ncs\n[PERF_RAW]\n[perf]\nfaults\n");

    assert_int_equal(scene->plan->events.count, 0);
    assert_holds(scene->plan->why_empty, "at line 3, has no events");
    assert_said(&scene->diags, DIAG_NOTE, 4, "move this to a file in perfevent.conf.d");
}

TEST(with_no_section_for_the_host_its_pmus_are_named)
{
    SCENE(scene, "xeon", "[dinamic]\nmsr.tsc\n");

    assert_holds(scene->plan->why_empty, "perf_raw");
    assert_said(&scene->diags, DIAG_WARNING, 1, "did you mean [dynamic]?");
}

TEST(dynamic_sections_add_up_and_take_placements)
{
    SCENE(scene, "xeon", "[dynamic]\nmsr.tsc node\n[perf]\nmsr.aperf\n[dynamic]\ncs cpu_rr\n");

    assert_cpus(&planned(scene, "msr.tsc")->group->cpus, "0,2,4,6");
    assert_cpus(&planned(scene, "msr.aperf")->group->cpus, "0-7");
    assert_cpus(&planned(scene, "cs")->group->cpus, "0");
}

TEST(xeon_events_are_encoded_by_their_formats)
{
    SCENE(scene, "xeon",
          "[dynamic]\ncpu.mem-loads\ncpu.stalled-cycles\nuncore_imc_1.cas_count_read\n"
          "RAW:my_name rawcode=0x01c2\nr01c2\nsoftware.emulation-faults\n");
    const struct encoding *imc = &planned(scene, "uncore_imc_1.cas_count_read")->encoding;

    assert_encoding(scene, "cpu.mem_loads", 4, 0x1cd, 30);
    assert_encoding(scene, "cpu.stalled_cycles", 4, 0x180010e, 0);
    assert_encoding(scene, "uncore_imc_1.cas_count_read", 15, 0x304, 0);
    assert_encoding(scene, "RAW_my_name", 4, 0x1c2, 0);
    assert_encoding(scene, "r01c2", 4, 0x1c2, 0);
    assert_encoding(scene, "software.emulation_faults", 1, PERF_COUNT_SW_EMULATION_FAULTS, 0);
    assert_cpus(&planned(scene, "uncore_imc_1.cas_count_read")->group->cpus, "0,4");
    assert_true(imc->scale == 64.0 / (1 << 20));
    assert_string_equal(imc->scale_unit, "MiB");
    assert_false(imc->attr.fields.exclude_guest || imc->attr.fields.exclude_hv);
    assert_int_equal(scene->diags.count, 0);
}

TEST(files_beside_an_event_describe_it_and_are_not_events)
{
    SCENE(scene, "xeon", "[dynamic]\nmsr.cpu_thermal_margin\nintel_cqm.total_bytes\n");

    assert_true(planned(scene, "msr.cpu_thermal_margin")->encoding.is_gauge);
    assert_cpus(&planned(scene, "intel_cqm.total_bytes")->group->cpus, "0,4");
    assert_int_equal(scene->plan->n_unconfigured, 9 + 7 + 4 + 2 + 3);
}

TEST(unconfigured_events_are_listed_only_with_a_dynamic_section)
{
    SCENE(scene, "xeon", "[perf]\nmsr.tsc\n");

    assert_int_equal(scene->plan->n_unconfigured, 0);
}

TEST(a_sysfs_event_is_named_as_the_kernel_spells_it)
{
    SCENE(scene, "xeon", "[dynamic]\nSOFTWARE.Page_Faults 0\nsoftware.page-faults 3\n");

    assert_int_equal(scene->plan->events.count, 1);
    assert_cpus(&planned(scene, "software.page_faults")->group->cpus, "0,3");
}

TEST(a_misspelt_event_is_unavailable_with_the_nearest_spelling)
{
    SCENE(scene, "xeon", "[dynamic]\nmsr.tsc_typo\ncpu-clok\nmsr.nothing_like_it\ncs:bogus\n");

    assert_int_equal(planned(scene, "msr.tsc_typo")->verdict, PLAN_UNAVAILABLE);
    assert_holds(planned(scene, "msr.tsc_typo")->reason, "lacks tsc_typo");
    assert_holds(planned(scene, "cpu_clok")->reason, "is cpu-clock");
    assert_holds(planned(scene, "msr.nothing_like_it")->reason, "'pcp perfevent list msr.'");
    assert_holds(planned(scene, "cs_bogus")->reason, "no unit mask");
    assert_int_equal(diags_count(&scene->diags, DIAG_ERROR), 0);
}

TEST(each_placement_picks_its_cpus)
{
    SCENE(
        scene, "xeon",
        "[perf]\ncs package\nfaults 1-2,7\nmigrations 5 name=moves\nmigrations node name=moves\n");

    assert_cpus(&planned(scene, "cs")->group->cpus, "0,4");
    assert_cpus(&planned(scene, "faults")->group->cpus, "1-2,7");
    assert_cpus(&planned(scene, "moves")->group->cpus, "0,2,4-6");
}

TEST(turns_are_dealt_from_the_last_line_upwards)
{
    SCENE(scene, "xeon",
          "[perf]\ncs cpu_rr\nno_such cpu_rr\ncycles node_rr\nfaults cpu_rr\n"
          "branches node_rr\ninstructions node_rr\n");

    assert_cpus(&planned(scene, "faults")->group->cpus, "0");
    assert_cpus(&planned(scene, "cs")->group->cpus, "2");
    assert_cpus(&planned(scene, "instructions")->group->cpus, "0,2,4,6");
    assert_cpus(&planned(scene, "branches")->group->cpus, "1,3,5,7");
    assert_cpus(&planned(scene, "cycles")->group->cpus, "0,2,4,6");
}

TEST(a_package_wide_event_on_more_cpus_gets_a_warning)
{
    SCENE(scene, "xeon", "[dynamic]\npower.energy-pkg node\npower.energy-ram package\n");

    assert_said(&scene->diags, DIAG_WARNING, 2,
                "so a sum over CPUs is too high; remove the placement");
    assert_int_equal(scene->diags.count, 1);
}

TEST(two_events_cannot_share_a_name)
{
    SCENE(scene, "xeon", "[perf]\ncs\nfaults name=cs\nno_such name=cs\n");

    assert_encoding(scene, "cs", 1, PERF_COUNT_SW_CONTEXT_SWITCHES, 0);
    assert_said(&scene->diags, DIAG_ERROR, 3, "taken by cs at line 2");
    assert_said(&scene->diags, DIAG_ERROR, 4, "taken by cs at line 2");
}

TEST(an_unknown_spelling_does_not_take_the_name_of_a_known_one)
{
    SCENE(scene, "xeon", "[perf]\ncs_u\ncs:u\ncs_u\n");

    assert_encoding(scene, "cs_u", 1, PERF_COUNT_SW_CONTEXT_SWITCHES, 0);
    assert_true(planned(scene, "cs_u")->encoding.attr.fields.exclude_kernel);
    assert_int_equal(diags_count(&scene->diags, DIAG_ERROR), 0);
}

TEST(zen_cpu_numbers_are_numbers_not_positions)
{
    SCENE(scene, "zen", "[perf]\ncs 2\nfaults 1\nmigrations 0-9\ncpu.ibs-tagged\n");

    assert_cpus(&planned(scene, "cs")->group->cpus, "2");
    assert_int_equal(planned(scene, "faults")->verdict, PLAN_UNAVAILABLE);
    assert_holds(planned(scene, "faults")->reason, "no CPU 1 online");
    assert_cpus(&planned(scene, "migrations")->group->cpus, "0,2-7");
    assert_holds(planned(scene, "migrations")->reason, "no CPU 1,8-9 online");
    assert_encoding(scene, "cpu.ibs_tagged", 4, 0x1000000c0, 0);
}

TEST(a_virtual_pmu_gets_one_note)
{
    SCENE(scene, "zen", "[dynamic]\nmsr.tsc\ncpu.instructions\ncpu.cpu-cycles\n");

    assert_said(&scene->diags, DIAG_NOTE, 3, "virtual PMU may be costly");
    assert_int_equal(scene->diags.count, 1);
}

TEST(alder_lake_events_stay_on_their_own_cores)
{
    SCENE(scene, "alderlake",
          "[dynamic]\ncpu_core.instructions\ncpu_atom.topdown-retiring\ninstructions\nr00c0\n"
          "cpu_atom.cpu-cycles 0\ncpu_atom.instructions node\n");

    assert_cpus(&planned(scene, "cpu_core.instructions")->group->cpus, "0-3");
    assert_cpus(&planned(scene, "cpu_atom.topdown_retiring")->group->cpus, "4-7");
    assert_encoding(scene, "cpu_atom.topdown_retiring", 10, 0xc2, 0);
    assert_cpus(&planned(scene, "instructions")->group->cpus, "0-7");
    assert_cpus(&planned(scene, "r00c0")->group->cpus, "0-3");
    assert_holds(planned(scene, "cpu_atom.cpu_cycles")->reason, "PMU cpu_atom has no CPU 0");
    assert_cpus(&planned(scene, "cpu_atom.instructions")->group->cpus, "4");
}

TEST(neoverse_has_no_cpu_pmu_and_terms_of_its_own)
{
    SCENE(scene, "neoverse",
          "[dynamic]\narmv8_pmuv3_0.cpu_cycles\narm_cmn_0.hnf_cache_miss\narm_spe_0.filtered\n"
          "arm_cmn_0.watchpoint_up wp_mask:0xff wp_val:7 wp_dev_sel:1\ncs node\n");
    const char *watchpoint = "arm_cmn_0.watchpoint_up_wp_dev_sel_1_wp_val_7_wp_mask_255";
    union perf_attr filtered = planned(scene, "arm_spe_0.filtered")->encoding.attr;

    assert_true(scene->host->has_core_pmu);
    assert_encoding(scene, "armv8_pmuv3_0.cpu_cycles", 8, 0x11, 0);
    assert_true(plan_is_on_every_cpu(scene->plan, planned(scene, "armv8_pmuv3_0.cpu_cycles")));
    assert_encoding(scene, "arm_cmn_0.hnf_cache_miss", 9, 0x10005, 0);
    assert_encoding(scene, watchpoint, 9, 0x1000000007770, 7);
    assert_int_equal(planned(scene, watchpoint)->encoding.attr.fields.config2, 255);
    assert_int_equal(filtered.words[128 / 8], 2);
    assert_int_equal(filtered.fields.sample_period, 0);
    assert_cpus(&planned(scene, "cs")->group->cpus, "0");
}

TEST(power_terms_each_take_their_own_value)
{
    SCENE(scene, "power",
          "[dynamic]\nhv_24x7.PM_PB_CYC 0 chip:0\nhv_24x7.PM_PB_CYC 1 chip:1\n"
          "hv_gpci.processor_time core:9 phys_processor_idx:1\nhv_gpci.link_idle hw_chip_id:2\n"
          "hv_gpci.entitled sibling_part_id:3\nhv_gpci.queued partition_id:4\n");

    assert_encoding(scene, "hv_24x7.PM_PB_CYC_chip_0", 8, 0x11800000001, 0);
    assert_encoding(scene, "hv_24x7.PM_PB_CYC_chip_1", 8, 0x11800010001, 0);
    assert_cpus(&planned(scene, "hv_24x7.PM_PB_CYC_chip_0")->group->cpus, "0");
    assert_cpus(&planned(scene, "hv_24x7.PM_PB_CYC_chip_1")->group->cpus, "1");
    assert_encoding(scene, "hv_gpci.processor_time_phys_processor_idx_1", 9, 0x100000010,
                    0x8080000);
    assert_encoding(scene, "hv_gpci.link_idle_hw_chip_id_2", 9, 0x200000050, 0x1808080000);
    assert_encoding(scene, "hv_gpci.entitled_sibling_part_id_3", 9, 0x300000020, 0x808080000);
    assert_encoding(scene, "hv_gpci.queued_partition_id_4", 9, 0x4000000e0, 0x1008080000);
    assert_said(&scene->diags, DIAG_NOTE, 4, "core:9 is ignored");
}

TEST(power_lpar_applies_only_in_a_virtual_domain)
{
    SCENE(scene, "power",
          "[dynamic]\nhv_24x7.CPM_CS_32MHZ_CYC lpar:5 core:3 domain:3\n"
          "hv_24x7.CPM_CS_32MHZ_CYC domain:2 core:3 lpar:5\nhv_24x7.CPM_TLBIE domain:4 vcpu:1\n");

    assert_encoding(scene, "hv_24x7.CPM_CS_32MHZ_CYC_domain_3_core_3_lpar_5", 8, 0x1800030003, 5);
    assert_encoding(scene, "hv_24x7.CPM_CS_32MHZ_CYC_domain_2_core_3", 8, 0x1800030002, 0);
    assert_encoding(scene, "hv_24x7.CPM_TLBIE_domain_4_vcpu_1", 8, 0x2000010004, 0);
}

TEST(power_terms_are_never_guessed_or_truncated)
{
    SCENE(scene, "power", "[dynamic]\nhv_24x7.CPM_CS_32MHZ_CYC\nhv_24x7.PM_PB_CYC chip:65536\n");

    assert_said(&scene->diags, DIAG_ERROR, 2, "add domain:N core:N");
    assert_said(&scene->diags, DIAG_ERROR, 3, "chip=65536 does not fit");
}

TEST(a_sysroot_with_no_cpus_is_the_reason_for_every_event)
{
    SCENE(scene, "no-such-machine", "[dynamic]\ncs\n");

    assert_int_equal(planned(scene, "cs")->verdict, PLAN_UNAVAILABLE);
    assert_holds(planned(scene, "cs")->reason, "check --sysroot");
}

TEST(a_line_with_if_is_only_for_the_hosts_that_it_names)
{
    SCENE(scene, "xeon",
          "[dynamic]\ncs if=zen4,SkylakeX\nfaults if=!intel\nmigrations if=watchdog "
          "if=pmu:uncore_imc\n"
          "{cpu-clock,task-clock} if=intel if=pmu:amd_df\n[joules:derived]\nfaults if=amd\n");

    assert_int_equal(scene->plan->events.count, 2);
    assert_int_equal(planned(scene, "cs")->verdict, PLAN_COUNT);
    assert_int_equal(planned(scene, "migrations")->verdict, PLAN_COUNT);
    assert_int_equal(count_own_derived(scene), 0);
    assert_int_equal(scene->diags.count, 0);
}

TEST(a_word_that_if_does_not_know_is_an_error_on_every_host)
{
    SCENE(scene, "xeon",
          "[dynamic]\ncs if=amd if=zen9\nfaults if=\n{cycles if=amd,instructions}\n");

    assert_said(&scene->diags, DIAG_ERROR, 2,
                "if= does not know 'zen9'; it takes pmu:NAME, event:NAME, watchdog, intel");
    assert_said(&scene->diags, DIAG_ERROR, 3, "if= does not know ''");
    assert_said(&scene->diags, DIAG_ERROR, 4, "put if= after the }");
    assert_int_equal(planned(scene, "cs")->verdict, PLAN_INVALID);
}

TEST(an_alias_is_a_second_name_that_no_other_event_may_have)
{
    SCENE(scene, "xeon",
          "[dynamic]\ncs alias=other\nfaults alias=migrations\nmigrations\n"
          "uncore_imc_*.cas_count_read alias=reads\ncpu-clock alias=other\n");

    assert_ptr_equal(planned(scene, "other"), planned(scene, "cs"));
    assert_said(&scene->diags, DIAG_ERROR, 3, "alias=migrations: the name is taken");
    assert_said(&scene->diags, DIAG_ERROR, 5, "a pattern stands for several events");
    assert_said(&scene->diags, DIAG_ERROR, 6, "alias=other: the name is taken");
    assert_int_equal(planned(scene, "faults")->verdict, PLAN_COUNT);
}

TEST(package_on_an_event_of_each_cache_gets_advice_that_is_right)
{
    SCENE(scene, "zen", "[dynamic]\namd_l3/event=0x04,umask=0xff/ package name=l3\n");
    SCENE(advised, "zen", "[dynamic]\namd_l3/event=0x04,umask=0xff/ name=l3\n");

    assert_said(&scene->diags, DIAG_WARNING, 2, "remove the placement");
    assert_cpus(&planned(scene, "l3")->coverage.missed, "4-7");
    assert_int_equal(advised->diags.count, 0);
}

TEST(an_alias_serves_cgroups_and_is_never_dropped_unsaid)
{
    SCENE(scene, "xeon",
          "[dynamic]\ncs alias=other\ncs alias=third\n[cgroup]\n/a\nother\n{faults alias=x}\n/b/* "
          "if=amd\n");

    assert_ptr_equal(scene->plan->cgroup_events.items[0]->source, planned(scene, "cs"));
    assert_said(&scene->diags, DIAG_ERROR, 3, "alias=third: cs has one already");
    assert_said(&scene->diags, DIAG_ERROR, 7, "alias= is not for [cgroup]");
    assert_said(&scene->diags, DIAG_ERROR, 8, "a path takes no if=");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_first_matching_section_is_used_even_if_empty),
        cmocka_unit_test(with_no_section_for_the_host_its_pmus_are_named),
        cmocka_unit_test(dynamic_sections_add_up_and_take_placements),
        cmocka_unit_test(xeon_events_are_encoded_by_their_formats),
        cmocka_unit_test(files_beside_an_event_describe_it_and_are_not_events),
        cmocka_unit_test(unconfigured_events_are_listed_only_with_a_dynamic_section),
        cmocka_unit_test(a_sysfs_event_is_named_as_the_kernel_spells_it),
        cmocka_unit_test(a_misspelt_event_is_unavailable_with_the_nearest_spelling),
        cmocka_unit_test(each_placement_picks_its_cpus),
        cmocka_unit_test(turns_are_dealt_from_the_last_line_upwards),
        cmocka_unit_test(a_package_wide_event_on_more_cpus_gets_a_warning),
        cmocka_unit_test(two_events_cannot_share_a_name),
        cmocka_unit_test(an_unknown_spelling_does_not_take_the_name_of_a_known_one),
        cmocka_unit_test(zen_cpu_numbers_are_numbers_not_positions),
        cmocka_unit_test(a_virtual_pmu_gets_one_note),
        cmocka_unit_test(alder_lake_events_stay_on_their_own_cores),
        cmocka_unit_test(neoverse_has_no_cpu_pmu_and_terms_of_its_own),
        cmocka_unit_test(power_terms_each_take_their_own_value),
        cmocka_unit_test(power_lpar_applies_only_in_a_virtual_domain),
        cmocka_unit_test(power_terms_are_never_guessed_or_truncated),
        cmocka_unit_test(a_sysroot_with_no_cpus_is_the_reason_for_every_event),
        cmocka_unit_test(a_line_with_if_is_only_for_the_hosts_that_it_names),
        cmocka_unit_test(a_word_that_if_does_not_know_is_an_error_on_every_host),
        cmocka_unit_test(an_alias_is_a_second_name_that_no_other_event_may_have),
        cmocka_unit_test(package_on_an_event_of_each_cache_gets_advice_that_is_right),
        cmocka_unit_test(an_alias_serves_cgroups_and_is_never_dropped_unsaid),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
