// SPDX-License-Identifier: GPL-2.0-or-later
/* Which processor this is. */
#include "host/host.h"

#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MIDR_VERSION = 0xf0000f, /* The variant and the revision. */
    COMPATIBLE_PVR = 0x00ffffff,
};

#define SET(field, ...) snprintf(field, sizeof(field), __VA_ARGS__)

/* The generations have the names of perf's tables. Cascade Lake has Skylake's model number. */
static const struct generation {
    const char *name;
    enum vendor vendor;
    uint64_t family; /* 0 for any model of any family. */
    const char *models;
} generations[] = {
    {"intel", VENDOR_INTEL},
    {"skylakex", VENDOR_INTEL, 6, "85"},
    {"icelakex", VENDOR_INTEL, 6, "106,108"},
    {"sapphirerapids", VENDOR_INTEL, 6, "143"},
    {"emeraldrapids", VENDOR_INTEL, 6, "207"},
    {"graniterapids", VENDOR_INTEL, 6, "173-174"},
    {"sierraforest", VENDOR_INTEL, 6, "175"},
    {"amd", VENDOR_AMD},
    {"zen1", VENDOR_AMD, 23, "0-47"},
    {"zen2", VENDOR_AMD, 23, "48-79,96-127,144-145,160-175"},
    {"zen3", VENDOR_AMD, 25, "0-15,32-95"},
    {"zen4", VENDOR_AMD, 25, "16-31,96-175"},
    {"zen5", VENDOR_AMD, 26, "0-47,64-79,96-127,208-215"},

    /* AMD's servers, whose memory channels have other numbers than its desktops'. */
    {"rome", VENDOR_AMD, 23, "49"},
    {"milan", VENDOR_AMD, 25, "1,8"},
    {"genoa", VENDOR_AMD, 25, "17,160"},
    {"turin", VENDOR_AMD, 26, "2,17"},
};

struct strings cpu_model_names(void)
{
    struct strings names = {0};

    ARRAY_FOREACH (generation, generations, ARRAY_SIZE(generations))
        strings_take(&names, xstrdup(generation->name));
    return names;
}

bool cpu_model_is(const struct cpu_model *cpu, const char *name)
{
    ARRAY_FOREACH (generation, generations, ARRAY_SIZE(generations)) {
        AUTO(cpuset_clear) struct cpuset models = {0}; /* They are listed just as CPUs are. */

        if (strcasecmp(name, generation->name) != 0 || cpu->vendor != generation->vendor)
            continue;
        return generation->family == 0 || (cpu->family == generation->family &&
                                           cpuset_parse(generation->models, &models) == 0 &&
                                           cpuset_has(&models, (int) cpu->model));
    }
    return false;
}

/* The value on a line such as "cpu family\t: 6", or NULL. */
static const char *value_of(const char *line, const char *key)
{
    const char *rest = text_after(line, key);

    if (rest)
        rest = text_after(rest + strspn(rest, " \t"), ":");
    return rest ? rest + strspn(rest, " ") : NULL;
}

static enum vendor vendor_named(const char *name)
{
    if (strcmp(name, "GenuineIntel") == 0)
        return VENDOR_INTEL;
    if (strcmp(name, "AuthenticAMD") == 0 || strcmp(name, "HygonGenuine") == 0)
        return VENDOR_AMD;
    return VENDOR_OTHER;
}

/* From a line such as "revision : 2.0 (pvr 0080 0200)". */
static uint64_t parse_pvr(const char *line)
{
    const char *start = strstr(line, "(pvr ");
    char *rest = NULL;
    uint64_t version = start ? strtoul(start + strlen("(pvr "), &rest, 16) : 0;

    return rest ? version << 16 | strtoul(rest, NULL, 16) : 0;
}

static void add_to_name(struct cpu_model *cpu, const char *line)
{
    static const struct {
        const char *key;
        const char *label;
    } parts[] = {{"model name", ""},
                 {"cpu", ""},
                 {"CPU implementer", "implementer "},
                 {"CPU part", "part "}};
    size_t length = strlen(cpu->name);

    ARRAY_FOREACH (part, parts, ARRAY_SIZE(parts))
        if (value_of(line, part->key))
            snprintf(cpu->name + length, sizeof(cpu->name) - length, "%s%s%s",
                     length > 0 ? ", " : "", part->label, value_of(line, part->key));
}

struct cpu_model cpu_model_scan(const struct sysroot *root)
{
    struct cpu_model cpu = {0};
    AUTO_FREE char *text = NULL;

    sysroot_read(root, &text, "/proc/cpuinfo");

    /* An empty line ends the first CPU's part. */
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && line[0] != '\0';) {
        if (value_of(line, "vendor_id"))
            SET(cpu.vendor_id, "%s", value_of(line, "vendor_id"));
        else if (value_of(line, "stepping"))
            parse_u64(value_of(line, "stepping"), &cpu.stepping);
        else if (value_of(line, "revision"))
            cpu.pvr = parse_pvr(line);
        else if (value_of(line, "cpu family"))
            parse_u64(value_of(line, "cpu family"), &cpu.family);
        else if (value_of(line, "model"))
            parse_u64(value_of(line, "model"), &cpu.model);
        else if (value_of(line, "flags"))
            cpu.is_virtual = strstr(line, " hypervisor") != NULL;
        else
            add_to_name(&cpu, line);
    }
    cpu.vendor = vendor_named(cpu.vendor_id);
    return cpu;
}

static struct cpu_id x86_id(const struct cpu_model *cpu)
{
    struct cpu_id id = {"x86"};

    SET(id.text, "%s-%" PRIu64 "-%" PRIX64 "-%" PRIX64, cpu->vendor_id, cpu->family, cpu->model,
        cpu->stepping);
    SET(id.model, "%s", id.text);

    /* Only the stepping tells Cascade Lake from Skylake. */
    if (!cpu_model_is(cpu, "skylakex"))
        *strrchr(id.model, '-') = '\0';
    return id;
}

static struct cpu_id arm_id(uint64_t midr)
{
    struct cpu_id id = {"arm64"};

    SET(id.text, "0x%016" PRIx64, midr);
    SET(id.model, "0x%016" PRIx64, midr & ~(uint64_t) MIDR_VERSION);
    return id;
}

/* A partition that runs as an older POWER has only the events that all of them share. */
static struct cpu_id power_id(const struct cpu_model *cpu)
{
    static const struct {
        uint64_t version;
        const char *name;
    } chips[] = {{0x4e, "POWER9"}, {0x80, "POWER10"}, {0x82, "POWER11"}};
    struct cpu_id id = {"powerpc"};
    uint64_t pvr = cpu->pvr;

    ARRAY_FOREACH (chip, chips, ARRAY_SIZE(chips))
        if (cpu->pvr >> 16 == chip->version && !text_after(cpu->name, chip->name))
            pvr = COMPATIBLE_PVR;
    SET(id.text, "0x%08" PRIx64, pvr);
    SET(id.model, "0x%04" PRIx64, pvr >> 16);
    return id;
}

/* Appends the words that follow the key's first use, up to one of the `ends`. */
static void add_words(const char *text, const char *key, const char *ends, char **list)
{
    const char *start = text ? strstr(text, key) : NULL;
    AUTO_FREE char *value =
        start ? xstrndup(start + strlen(key), strcspn(start + strlen(key), ends)) : NULL;
    AUTO(strings_clear) struct strings words = strings_split(value, " ");

    ARRAY_FOREACH (word, words.items, words.count)
        text_append(list, ",", "%s", *word);
}

static struct cpu_id s390_id(const struct sysroot *root)
{
    struct cpu_id id = {0};
    AUTO_FREE char *system = NULL;
    AUTO_FREE char *levels = NULL;
    AUTO_FREE char *list = NULL;
    const char *counters;

    sysroot_read(root, &system, "/proc/sysinfo");
    sysroot_read(root, &levels, "/proc/service_levels");
    add_words(system, "Manufacturer:", "\n", &list);
    add_words(system, "Type:", "\n", &list);
    if (!list)
        return id;
    SET(id.model, "%s", list);
    add_words(system, "Model:", "\n", &list);
    counters = levels ? strstr(levels, "CPU-MF: Counter") : NULL;
    add_words(counters, "version=", " \n", &list);
    add_words(counters, "authorization=", " \n", &list);
    SET(id.text, "%s", list);
    id.architecture = "s390";
    return id;
}

struct cpu_id cpu_id_of(const struct host *host, int cpu)
{
    uint64_t midr;

    if (host->cpu.family != 0)
        return x86_id(&host->cpu);
    if (host->cpu.pvr != 0)
        return power_id(&host->cpu);
    if (sysroot_read_u64(host->root, &midr,
                         "/sys/devices/system/cpu/cpu%d/regs/identification/midr_el1", cpu) == 0)
        return arm_id(midr);
    return s390_id(host->root);
}

struct cpu_id cpu_id_of_host(const struct host *host)
{
    return cpu_id_of(host, cpuset_next(&host->topology.online, -1));
}

bool regex_matches_whole(const char *pattern, const char *text)
{
    regmatch_t match;
    regex_t regex;
    bool matches;

    if (regcomp(&regex, pattern, REG_EXTENDED) != 0)
        return false;
    matches =
        regexec(&regex, text, 1, &match, 0) == 0 && match.rm_so == 0 && text[match.rm_eo] == '\0';
    regfree(&regex);
    return matches;
}

bool cpu_id_matches(const struct cpu_id *id, const char *pattern)
{
    AUTO_FREE char *text = xstrdup(id->text);
    uint64_t wanted = strtoull(pattern, NULL, 16), midr = strtoull(text, NULL, 16);
    unsigned n_dashes = 0;

    /* A pattern stands for that version of the core, and all later ones. */
    if (text_equal(id->architecture, "arm64"))
        return ((wanted ^ midr) & ~(uint64_t) MIDR_VERSION) == 0 && midr >= wanted;
    for (const char *dash = pattern; (dash = strchr(dash, '-')); dash++)
        n_dashes++;
    if (text_equal(id->architecture, "x86") && n_dashes != 3)
        *strrchr(text, '-') = '\0';
    return id->architecture && regex_matches_whole(pattern, text);
}
