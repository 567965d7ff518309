// SPDX-License-Identifier: GPL-2.0-or-later
/* The file of a vendor's tables, and the ids of CPUs. cli_tables.bats has the importing. */
#include "harness.h"

/* This is version 1, which must stay readable. */
static const char version_1[] = "perfevent-tables 1\n"
                                "Maker-6-1\tperf version 9\n"
                                "event\ta.b\timc\tevent=1\t64Bytes\t0,1\t\tAn event\n"
                                "metric\tm\t\ta.b * 2\t100%\tNO_GROUP_EVENTS\tOne;Two\tA metric\n"
                                "end\ta63b5e35\n";

static int parse(const char *text, const char *cpu, char **why)
{
    AUTO(tables_clear) struct tables tables = {0};

    return tables_parse(xstrdup(text), cpu, &tables, why);
}

TEST(version_1_is_read_and_written)
{
    AUTO(tables_clear) struct tables tables = {0};
    AUTO_FREE char *why = NULL;
    AUTO_FREE char *text = NULL;
    const char *unit;

    assert_int_equal(tables_parse(xstrdup(version_1), "Maker-6-1", &tables, &why), 0);
    assert_true(entry_scale(tables_find(&tables, TABLE_EVENT, "A.B").items, &unit) == 64);
    assert_string_equal(unit, "Bytes");
    assert_true(entry_is_in_group(tables_find(&tables, TABLE_METRIC, "m").items, "two"));
    assert_int_equal(tables_find(&tables, TABLE_EVENT, "m").count, 0);
    text = tables_format(&tables);
    assert_string_equal(text, version_1);
}

TEST(any_cut_or_changed_byte_is_noticed)
{
    for (size_t i = 0; i < strlen(version_1); i++) {
        AUTO_FREE char *cut = xstrndup(version_1, i);
        AUTO_FREE char *changed = xstrdup(version_1);
        AUTO_FREE char *why = NULL;

        changed[i] ^= 1;
        assert_true(parse(cut, "Maker-6-1", &why) < 0);
        assert_true(parse(changed, "Maker-6-1", &why) < 0);
        assert_holds(why, "run 'pcp perfevent tables'");
    }
}

TEST(another_cpus_file_and_a_later_one_are_refused)
{
    AUTO_FREE char *why = NULL;

    assert_int_equal(parse(version_1, "Maker-6-2", &why), -EXDEV);
    assert_holds(why, "it is for the CPU Maker-6-1, and this one is Maker-6-2");
    assert_int_equal(parse("perfevent-tables 2\nanything", "", &why), -EPROTONOSUPPORT);
}

TEST(a_tab_or_a_newline_in_a_description_stays_in_its_field)
{
    AUTO(tables_clear) struct tables tables = {"", ""};
    AUTO_FREE char *why = NULL;
    AUTO_FREE char *text = NULL;

    tables_add(&tables, TABLE_METRIC, (struct table_entry){"m", .groups = "A", "one\ttwo\nend"});
    tables_add(&tables, TABLE_METRIC, (struct table_entry){"m", .groups = "B", "one\ttwo\nend"});
    tables_sort(&tables);
    text = tables_format(&tables);
    assert_holds(text, "\nmetric\tm\t\t\t\t\tA;B\tone two end\nend\t");
    assert_int_equal(parse(text, "", &why), 0);
}

static struct cpu_id id_from(const char *file, const char *text)
{
    const char *machine = make_small_machine();

    put(machine, "proc/service_levels",
        "CPU-MF: Sampling facility: version=9\nCPU-MF: Counter facility: version=3.7 "
        "authorization=002f\n");
    put(machine, file, text);
    SCENE(scene, machine, "");

    return cpu_id_of_host(scene->host);
}

TEST(each_architecture_has_perfs_id_and_its_way_of_matching)
{
    static const struct {
        const char *file, *text, *id, *model, *match, *mismatch;
    } cases[] = {
        {"proc/cpuinfo",
         "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 143\nstepping\t: 10",
         "GenuineIntel-6-8F-A", "GenuineIntel-6-8F", "GenuineIntel-6-(8F|CF)", "GenuineIntel-6-8"},
        {"proc/cpuinfo", "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\nstepping\t: 7",
         "GenuineIntel-6-55-7", "GenuineIntel-6-55-7", "GenuineIntel-6-55-[567]",
         "GenuineIntel-6-55-[01234]"},
        {"sys/devices/system/cpu/cpu0/regs/identification/midr_el1", "0x00000000411fd491",
         "0x00000000411fd491", "0x00000000410fd490", "0x410fd493", "0x412fd490"},
        {"proc/cpuinfo", "cpu\t\t: POWER10 (architected)\nrevision\t: 2.0 (pvr 0080 0200)",
         "0x00800200", "0x0080", "0x0080[[:xdigit:]]{4}", "0x004e[[:xdigit:]]{4}"},
        {"proc/cpuinfo", "cpu\t\t: POWER9 (architected)\nrevision\t: 2.0 (pvr 0080 0200)",
         "0x00ffffff", "0x00ff", "0x00ffffff", "0x0080[[:xdigit:]]{4}"},
        {"proc/sysinfo",
         "Manufacturer:         IBM\nType:                 3931\nModel:   704   A01\nModel "
         "Capacity: 1\n",
         "IBM,3931,704,A01,3.7,002f", "IBM,3931", "^IBM.393[12].*$", "^IBM.856[12].*$"},
    };

    ARRAY_FOREACH (it, cases, ARRAY_SIZE(cases)) {
        struct cpu_id id = id_from(it->file, it->text);

        assert_string_equal(id.text, it->id);
        assert_string_equal(id.model, it->model);
        assert_true(cpu_id_matches(&id, it->match));
        assert_false(cpu_id_matches(&id, it->mismatch));
    }
    assert_null(id_from("proc/cpuinfo", "isa : rv64").architecture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_is_read_and_written),
        cmocka_unit_test(any_cut_or_changed_byte_is_noticed),
        cmocka_unit_test(another_cpus_file_and_a_later_one_are_refused),
        cmocka_unit_test(a_tab_or_a_newline_in_a_description_stays_in_its_field),
        cmocka_unit_test(each_architecture_has_perfs_id_and_its_way_of_matching),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
