// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness.h"

/* All that a file means, as one line, with "!" for each error. */
static char *meaning_of(const char *bytes, size_t length)
{
    AUTO(diags_clear) struct diags diags = {0};
    struct config *config = config_parse("test.conf", bytes, length, &diags);
    char *text = xstrdup("");

    ARRAY_FOREACH (section, config->sections, config->n_sections) {
        text_append(&text, "", "[%d", section->kind);
        if (section->kind != SECTION_DYNAMIC)
            ARRAY_FOREACH (name, section->names.items, section->names.count)
                text_append(&text, " ", "%s", *name);
        ARRAY_FOREACH (line, section->lines, section->n_lines) {
            AUTO_FREE char *cpus = cpuset_format(&line->cpus);

            text_append(&text, " ", "%u:%s/%d/%s/%g/%u", line->origin.line, line->event,
                        line->placement, cpus, line->scale, line->alternative);
        }
    }
    for (unsigned n = diags_count(&diags, DIAG_ERROR); n > 0; n--)
        text_append(&text, "", "!");
    config_free(config);
    return text;
}

TEST(a_file_means_the_same_however_it_was_saved)
{
    static const char *const files[] = {
        "[perf skx]\ncs node\n[x:derived]\ncs 0.5\n||\ncs 0-1\n[dynamic]\n",
        "\xef\xbb\xbf[perf skx]\r\ncs node\r\n[x:derived]\r\ncs 0.5\r\n||\r\ncs 0-1\r\n[dynamic]",
        "[perf skx]\rcs node\r[x:derived]\rcs 0.5\r||\rcs 0-1\r[dynamic]\r",
        " [ perf,\tskx ] \n\tcs\xc2\xa0NODE\n[x : Derived]\n  cs\t5e-1\n || \ncs 1,0\n[DYNAMIC]\n",
        "[\"perf\", \"skx\"]#a\ncs node;b\n[x:derived] ;\ncs .5# \xe9\n||#\ncs 0-1#\n[dynamic]\n",
    };

    ARRAY_FOREACH (file, files, ARRAY_SIZE(files)) {
        AUTO_FREE char *meaning = meaning_of(*file, strlen(*file));

        assert_string_equal(meaning, "[4 perf skx 2:cs/1/none/0/0"
                                     "[5 x 4:cs/0/none/0.5/0 6:cs/5/0-1/0/1[0");
    }
}

TEST(an_empty_header_continues_the_section_above)
{
    SCENE(scene, "xeon", "[]\n[perf]\ncs\n[]\nfaults\n[]");

    assert_int_equal(scene->plan->events.count, 2);
    assert_int_equal(scene->diags.count, 0);
}

TEST(events_above_the_first_header_are_ignored_with_one_warning)
{
    SCENE(scene, "xeon", "cs\nfaults\n[perf]\nmigrations\n");

    assert_int_equal(scene->plan->events.count, 1);
    assert_int_equal(scene->diags.count, 1);
    assert_said(&scene->diags, DIAG_WARNING, 1, "above the first header");
}

TEST(a_bad_line_costs_that_line_and_names_its_cause)
{
    static const struct {
        const char *line;
        const char *cause;
    } cases[] = {
        {"faults nodes", "unknown option 'nodes'"},
        {"faults 0, 1", "'0,' is not a CPU list"},
        {"faults 3-1", "'3-1' is not a CPU list"},
        {"faults -1", "'-1' is negative"},
        {"faults 1e999", "too large"},
        {"faults chip:x", "'chip:x' is not a term"},
        {"faults name=9lives", "starts with a letter"},
        {"faults name=a name=b", "twice"},
        {"faults,migrations", "a line of its own"},
        {"\"faults\"", "without quotes"},
        {"|", "two bars"},
        {"RAW:x", "needs its code"},
        {"RAW:x rawcode=11", "after 0x"},
        {"page\xe2\x80\x93"
         "faults",
         "'page\\xe2\\x80\\x93faults' holds a character that is not plain ASCII"},
    };

    ARRAY_FOREACH (bad, cases, ARRAY_SIZE(cases)) {
        AUTO_FREE char *text = xasprintf("[perf]\ncs\n%s\nmigrations\n", bad->line);
        SCENE(scene, "xeon", text);

        assert_said(&scene->diags, DIAG_ERROR, 3, bad->cause);
        assert_int_equal(diags_count(&scene->diags, DIAG_ERROR), 1);
        assert_int_equal(scene->plan->events.items[1]->verdict, PLAN_INVALID);
        assert_int_equal(planned(scene, "cs")->verdict, PLAN_COUNT);
        assert_int_equal(planned(scene, "migrations")->verdict, PLAN_COUNT);
    }
}

TEST(a_line_without_a_valid_name_is_an_error_and_is_not_listed)
{
    static const struct {
        const char *section, *line, *cause;
    } cases[] = {
        {"perf", "faults name=a..b", "a dot with nothing"},
        {"perf", "faults name=cs.value", "could hide"},
        {"perf", "{nosuch,faults name=a.}", "a dot with nothing"},
        {"dynamic", "nosuch.", "no such event"},
        {"dynamic", ". nodes", "unknown option"},
        {"cgroup", "faults name=a..b", "a dot with nothing"},
        {"formulas", "= faults / 2", "the formula has no name"},
        {"formulas", "=", "the formula has no name"},
        {"formulas", "9lives = faults", "must start with a letter"},
        {"formulas", "a-b = faults", "would be a subtraction"},
        {"formulas", "faults/2", "write NAME = FORMULA"},
        {"formulas", "\xc3\xa9 = faults", "not plain ASCII"},
        {"formulas", "a. = faults", "a dot with nothing"},
        {"formulas", "a. = faults +", "the formula ends"},
        {"formulas", "a.interval = faults", "could hide"},
        {"formulas", "..", "a dot with nothing"},
    };

    ARRAY_FOREACH (bad, cases, ARRAY_SIZE(cases)) {
        AUTO_FREE char *text = xasprintf("[%s]\n%s\n[dynamic]\ncs\n", bad->section, bad->line);
        SCENE(scene, "xeon", text);

        assert_said(&scene->diags, DIAG_ERROR, 2, bad->cause);
        assert_int_equal(diags_count(&scene->diags, DIAG_ERROR), 1);
        assert_int_equal(scene->plan->events.count + scene->plan->cgroup_events.count, 1);
        assert_int_equal(planned(scene, "cs")->verdict, PLAN_COUNT);
        ARRAY_FOREACH (formula, scene->plan->formulas, scene->plan->n_formulas)
            assert_false((*formula)->is_requested);
    }
}

TEST(a_bad_second_line_for_an_event_is_in_its_reason)
{
    SCENE(scene, "xeon", "[perf]\ncs 0\ncs 1 bogus\n");

    assert_cpus(&planned(scene, "cs")->group->cpus, "0");
    assert_holds(planned(scene, "cs")->reason, "line 3 is left out: unknown option 'bogus'");
}

TEST(a_bad_line_for_another_cpu_model_is_reported_too)
{
    SCENE(scene, "xeon", "[power9]\nPM_CYC nodes\n[perf]\ncs\n");

    assert_said(&scene->diags, DIAG_ERROR, 2, "unknown option 'nodes'");
    assert_int_equal(scene->plan->events.count, 1);
}

TEST(a_broken_header_costs_its_section_and_no_other)
{
    static const char *const headers[] = {"[perf",       "perf]",      "[perf] cs",
                                          "[x:derivde]", "[:derived]", "[[perf]]"};

    ARRAY_FOREACH (header, headers, ARRAY_SIZE(headers)) {
        AUTO_FREE char *text = xasprintf("[perf]\ncs\n%s\nfaults\n[dynamic]\nmsr.tsc\n", *header);
        SCENE(scene, "xeon", text);

        assert_said(&scene->diags, DIAG_ERROR, 3, "the section is skipped");
        assert_int_equal(planned(scene, "cs")->verdict, PLAN_COUNT);
        assert_int_equal(planned(scene, "msr.tsc")->verdict, PLAN_COUNT);
        assert_null(map_get(&scene->plan->events.by_name, "faults"));
    }
}

TEST(what_stock_ignores_is_a_note_and_no_error)
{
    SCENE(scene, "xeon", "[perf]\ncs 0 1\nfaults 0.5\n||\nmigrations chip:1 rawcode=0x1\n");

    assert_int_equal(diags_count(&scene->diags, DIAG_ERROR), 0);
    assert_cpus(&planned(scene, "cs")->group->cpus, "1");
    assert_said(&scene->diags, DIAG_NOTE, 2, "'1' replaces the placement '0'");
    assert_said(&scene->diags, DIAG_NOTE, 3, "the scale is ignored");
    assert_said(&scene->diags, DIAG_NOTE, 4, "|| is ignored");
    assert_said(&scene->diags, DIAG_NOTE, 5, "chip: is ignored");
    assert_said(&scene->diags, DIAG_NOTE, 5, "rawcode= is ignored");
}

TEST(a_line_may_be_4_kib_and_no_longer)
{
    AUTO_FREE char *text = xasprintf("[perf]\n%-4096s\n%-4097s\nmigrations\n", "cs", "faults");
    SCENE(scene, "xeon", text);

    assert_int_equal(planned(scene, "cs")->verdict, PLAN_COUNT);
    assert_int_equal(planned(scene, "faults")->verdict, PLAN_INVALID);
    assert_int_equal(planned(scene, "migrations")->verdict, PLAN_COUNT);
    assert_said(&scene->diags, DIAG_ERROR, 3, "limit of 4 KiB");
}

TEST(a_quoted_value_is_the_same_as_a_bare_one)
{
    static const char text[] =
        "[options]\nskip_cpus='0-1'\ntables = \"/a b\"\n"
        "[cgroup]\nmax=\"512\"\nkeep = '9'\npreset=\"users\"\n"
        "[dynamic]\nRAW:r name=\"x\" alias='y' if=\"amd,intel\" rawcode=\"0x1\"\n"
        "{cs name=\"z\",faults}\ncs name=\"uneven'\n"
        "[formulas]\ntopdown if=\"!amd\"\nf = \"a / b\" optional\n";
    AUTO(diags_clear) struct diags diags = {0};
    struct config *config = config_parse("test.conf", text, strlen(text), &diags);
    const struct config_line *lines = config->sections[2].lines;

    assert_int_equal(diags.count, 1);
    assert_said(&diags, DIAG_ERROR, 11, "a name starts with a letter");
    assert_cpus(&config->skipped_cpus, "0-1");
    assert_string_equal(config->tables, "/a b");
    assert_int_equal(config->cgroups.max * 1000 + config->cgroups.keep, 512009);
    assert_int_not_equal(config->cgroups.presets, 0);
    assert_string_equal(lines[0].name, "x");
    assert_string_equal(lines[0].alias, "y");
    assert_string_equal(lines[0].conditions.items[0], "amd,intel");
    assert_int_equal(lines[0].rawcode, 1);
    assert_string_equal(lines[1].members[0].name, "z");
    assert_string_equal(config->sections[3].lines[0].conditions.items[0], "!amd");
    config_free(config);
}

static void assert_refused(struct config *config, struct diags *diags, const char *cause)
{
    assert_holds(config->error, cause);
    assert_int_equal(config->n_sections, 0);
    assert_int_equal(diags_count(diags, DIAG_ERROR), 1);
    config_free(config);
    diags_clear(diags);
}

TEST(a_file_that_cannot_be_used_is_refused_whole)
{
    static const char utf16[] = "\xff\xfe[\0p\0";
    size_t length = (size_t) 2 * (CONFIG_MAX_LINES + 1);
    AUTO_FREE char *many = xcalloc(length, 1);
    struct diags diags = {0};

    for (size_t i = 0; i < length; i++)
        many[i] = i % 2 ? '\n' : 'x';
    assert_refused(config_parse("test.conf", many, length, &diags), &diags, "limit of 10000");
    assert_refused(config_parse("test.conf", utf16, sizeof(utf16) - 1, &diags), &diags,
                   "save it as UTF-8");
    assert_refused(config_load("/dev/zero", FILE_NO_WAIT, &diags), &diags, "limit of 1 MiB");
    assert_refused(config_load("/nonexistent", FILE_NO_WAIT, &diags), &diags, "create it");
    assert_refused(config_load("/", FILE_NO_WAIT, &diags), &diags, "Is a directory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_means_the_same_however_it_was_saved),
        cmocka_unit_test(an_empty_header_continues_the_section_above),
        cmocka_unit_test(events_above_the_first_header_are_ignored_with_one_warning),
        cmocka_unit_test(a_bad_line_costs_that_line_and_names_its_cause),
        cmocka_unit_test(a_line_without_a_valid_name_is_an_error_and_is_not_listed),
        cmocka_unit_test(a_bad_second_line_for_an_event_is_in_its_reason),
        cmocka_unit_test(a_bad_line_for_another_cpu_model_is_reported_too),
        cmocka_unit_test(a_broken_header_costs_its_section_and_no_other),
        cmocka_unit_test(what_stock_ignores_is_a_note_and_no_error),
        cmocka_unit_test(a_line_may_be_4_kib_and_no_longer),
        cmocka_unit_test(a_quoted_value_is_the_same_as_a_bare_one),
        cmocka_unit_test(a_file_that_cannot_be_used_is_refused_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
