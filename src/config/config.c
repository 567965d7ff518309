// SPDX-License-Identifier: GPL-2.0-or-later
/* Cuts a file into sections and lines. */
#include "config/config.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config/presets.h"
#include "config/spelling.h"

struct config_parser {
    struct config *config;
    struct diags *diags;
    struct origin origin; /* Of the line being parsed. */
    const char *start;    /* That line's first character. */
    size_t first_section; /* The sections before this one are those of earlier files. */
    unsigned alternative; /* || lines so far in this section. */
};

const char *const section_keywords[N_SECTION_KEYWORDS] = {"dynamic", "cgroup", "options",
                                                          "formulas"};

/* Tab, form feed, vertical tab, and UTF-8's non-breaking spaces, zero-width space and BOM. */
static const char *const blanks[] = {
    "\t", "\f", "\v", "\xc2\xa0", "\xe2\x80\x87", "\xe2\x80\xaf", "\xe2\x80\x8b", "\xef\xbb\xbf",
};

char *config_spaced(char *text)
{
    ARRAY_FOREACH (blank, blanks, ARRAY_SIZE(blanks))
        for (char *found = text; (found = strstr(found, *blank));)
            memset(found, ' ', strlen(*blank));
    return text;
}

char *config_clean(char *text, bool is_formula)
{
    config_spaced(text);
    text[is_formula ? config_formula_length(text) : strcspn(text, "#;")] = '\0';
    return text_trim(text);
}

static struct config_section *start_section(struct config_parser *parser, enum section_kind kind)
{
    struct config_section *section =
        ARRAY_APPEND(parser->config->sections, parser->config->n_sections);

    section->kind = kind;
    section->origin = parser->origin;
    parser->alternative = 0;
    return section;
}

static int parse_derived_header(struct config_parser *parser, char *inside, char *colon, char **why)
{
    const char *kind = text_trim(colon + 1);
    const char *name;

    if (strcasecmp(kind, "derived") != 0)
        return fail(why, -EINVAL, "':%s' is unknown; write [NAME:derived]", kind);
    *colon = '\0';
    name = text_trim(inside);
    if (name[0] == '\0')
        return fail(why, -EINVAL, "a derived event needs a name, as in [NAME:derived]");
    strings_take(&start_section(parser, SECTION_DERIVED)->names, xstrdup(name));
    return 0;
}

static enum section_kind kind_of(const struct strings *names)
{
    for (enum section_kind kind = 0; kind < N_SECTION_KEYWORDS; kind++)
        if (names->count == 1 && strcasecmp(names->items[0], section_keywords[kind]) == 0)
            return kind;
    return SECTION_PMU;
}

static int parse_header(struct config_parser *parser, char *text, char **why)
{
    struct strings names;
    char *end = strchr(text, ']');
    char *colon;

    if (spelling_check_ascii(text, why) < 0)
        return -EINVAL;
    if (!end || strchr(text + 1, '['))
        return fail(why, -EINVAL, "the header '%s' needs one [ and one ]", text);
    if (end[1] != '\0')
        return fail(why, -EINVAL, "'%s' follows the header; give it a line of its own",
                    text_trim(end + 1));
    *end = '\0';
    for (char *quote = text; (quote = strpbrk(quote, "\"'"));)
        *quote = ' ';

    colon = strrchr(text, ':');
    if (colon)
        return parse_derived_header(parser, text + 1, colon, why);
    names = strings_split(text + 1, " ,");
    if (names.count > 0)
        start_section(parser, kind_of(&names))->names = names;
    return 0;
}

static struct config_section *current_section(struct config_parser *parser)
{
    struct config *config = parser->config;

    if (config->n_sections > parser->first_section)
        return &config->sections[config->n_sections - 1];

    /* Stock lets a main file have such lines. */
    diag_add(parser->diags, parser->origin.rank > 1 ? DIAG_ERROR : DIAG_WARNING, parser->origin,
             "lines above the first header are ignored; put [perf] or [dynamic] above them");
    return start_section(parser, SECTION_IGNORED);
}

/* A line that is already known to be faulty is kept too, so that no sum goes without it. */
static void parse_event(struct config_parser *parser, char *text, char *error)
{
    struct config_section *section = current_section(parser);
    struct config_line *line = ARRAY_APPEND(section->lines, section->n_lines);

    line->origin = parser->origin;
    line->alternative = parser->alternative;
    line->error = error;
    if (section->kind == SECTION_FORMULAS)
        config_formula_parse(line, text, 1 + (unsigned) (text - parser->start));
    else
        config_line_parse(line, text, section->kind == SECTION_DERIVED, parser->diags);

    if (section->kind == SECTION_CGROUP && line->error && strchr(line->event, '/'))
        text_append(&line->error, "; ", "a cgroup's path starts with a slash");
    if (section->kind == SECTION_CGROUP && !line->error && line->placement != PLACE_DEFAULT)
        fail(&line->error, -EINVAL, "a cgroup is counted on every CPU; remove the placement");
    if (section->kind == SECTION_CGROUP && !line->error && config_line_has_alias(line))
        fail(&line->error, -EINVAL, "alias= is not for [cgroup]; list the event again with name=");
    if (line->error)
        diag_add(parser->diags, DIAG_ERROR, line->origin, "%s", line->error);
}

static void start_alternative(struct config_parser *parser)
{
    if (current_section(parser)->kind == SECTION_DERIVED)
        parser->alternative++;
    else
        diag_add(parser->diags, DIAG_NOTE, parser->origin,
                 "|| is ignored outside a [NAME:derived] section");
}

/* || belongs on a line of its own, but stock takes it beside a member too. */
static void parse_events(struct config_parser *parser, char *text)
{
    for (char *next; text; text = next) {
        next = strstr(text, "||");
        if (next) {
            *next = '\0';
            next += strlen("||");
        }
        text = text_trim(text);
        if (text[0] != '\0')
            parse_event(parser, text, NULL);
        if (next)
            start_alternative(parser);
    }
}

static void parse_content(struct config_parser *parser, char *text)
{
    enum section_kind kind = current_section(parser)->kind;
    AUTO_FREE char *why = NULL;
    int r = 0;

    if (kind == SECTION_OPTIONS)
        r = settings_parse_option(parser->config, text, &why);
    else if (kind == SECTION_FORMULAS)
        parse_event(parser, text, NULL);
    else if (kind != SECTION_CGROUP ||
             (r = settings_parse_cgroup(&parser->config->cgroups, text, &why)) == 0)
        parse_events(parser, text);
    if (r < 0)
        diag_add(parser->diags, DIAG_ERROR, parser->origin, "%s", why);
    if (r > 0 && kind == SECTION_CGROUP && path_is_cgroup_v1(text))
        diag_add(
            parser->diags, DIAG_WARNING, parser->origin,
            "this is a path of cgroup v1, so it will match nothing; use a preset=, or the path "
            "that follows 0:: in /proc/PID/cgroup");
}

static void parse_line(struct config_parser *parser, char *text)
{
    const struct config *config = parser->config;
    AUTO_FREE char *why = NULL;

    parser->start = text;
    if (strlen(text) > CONFIG_MAX_LINE) {
        fail(&why, -E2BIG, "the line is longer than the limit of %d KiB", CONFIG_MAX_LINE >> 10);
        text[64] = '\0'; /* Enough to tell a header from an event. */
    }
    text =
        config_clean(text, config->n_sections > parser->first_section &&
                               config->sections[config->n_sections - 1].kind == SECTION_FORMULAS);
    if (text[0] == '\0' && !why)
        return;

    if (text[0] == '\0') {
        diag_add(parser->diags, DIAG_ERROR, parser->origin, "%s", why);
    } else if (text[0] == '[') {
        if (why || parse_header(parser, text, &why) < 0) {
            diag_add(parser->diags, DIAG_ERROR, parser->origin, "%s; the section is skipped", why);
            start_section(parser, SECTION_IGNORED);
        }
    } else if (why) {
        parse_event(parser, text, take_pointer(&why));
    } else if (text[strlen(text) - 1] == ']' && !strchr(text, '[')) {
        /* It may be a header or a member, so it must spoil the sum above and the lines below. */
        parse_event(
            parser, text,
            xasprintf("'%s' looks like a header without its [; the section is skipped", text));
        start_section(parser, SECTION_IGNORED);
    } else {
        parse_content(parser, text);
    }
}

char *config_cut_line(char **text)
{
    char *line = *text;
    char *end = line + strcspn(line, "\r\n");

    *text = end + (text_after(end, "\r\n") ? 2 : strnlen(end, 1));
    *end = '\0';
    return line;
}

static struct config *config_new(struct origin origin)
{
    struct config *config = xcalloc(1, sizeof(*config));

    config->origin = origin;
    config->cgroups = (struct config_cgroups){.max = 256, .keep = 300};
    return config;
}

/* The lines that are more than a comment. */
static unsigned count_used(const char *bytes, size_t length)
{
    AUTO_FREE char *text = xstrndup(bytes, length);
    unsigned count = 0;

    for (char *rest = text; *rest != '\0';) {
        char *line = config_cut_line(&rest);

        if (strlen(line) > CONFIG_MAX_LINE || config_clean(line, false)[0] != '\0')
            count++;
    }
    return count;
}

/* A file that is refused adds nothing to the config, or to the messages. */
static int parse_file(struct config *config, struct origin origin, const char *bytes, size_t length,
                      struct diags *diags, char **why)
{
    AUTO_FREE char *text = xstrndup(bytes, length);
    struct config_parser parser = {config, diags, origin, .first_section = config->n_sections};
    unsigned n_used = config->n_used + count_used(bytes, length);

    if (memchr(bytes, '\0', length))
        return fail(why, -EILSEQ, CONFIG_NOT_TEXT);
    if (n_used > CONFIG_MAX_LINES)
        return fail(why, -E2BIG,
                    "the file%s has more than the limit of %d events and headers; remove some",
                    config->n_used > 0 ? ", with those before it," : "", CONFIG_MAX_LINES);
    config->n_used = n_used;
    for (char *rest = text; *rest != '\0';) {
        parser.origin.line++;
        parse_line(&parser, config_cut_line(&rest));
    }
    return 0;
}

struct config *config_parse(const char *path, const char *bytes, size_t length, struct diags *diags)
{
    struct config *config = config_new((struct origin){path});

    if (parse_file(config, config->origin, bytes, length, diags, &config->error) < 0)
        diag_add(diags, DIAG_ERROR, config->origin, "%s", config->error);
    return config;
}

struct config *config_of_files(struct config_files files, struct diags *diags)
{
    struct config *config =
        config_new((struct origin){files.items[0].path, .rank = files.count > 1});

    config->files = files;
    for (unsigned i = 0; i < files.count; i++) {
        const struct config_file *file = &files.items[i];
        struct origin origin = {file->path, .rank = config->origin.rank + i};
        AUTO_FREE char *why = text_copy(file->error);

        if (why || parse_file(config, origin, file->bytes, file->length, diags, &why) < 0)
            diag_add(diags, DIAG_ERROR, origin, "%s", why);
        if (i == 0)
            config->error = take_pointer(&why);
    }
    if (config->n_used > 0)
        free_pointer(&config->error);
    return config;
}

struct config *config_load(const char *path, enum file_wait wait, struct diags *diags)
{
    return config_of_files(config_files_read(path, wait), diags);
}

struct config *config_of_event(const char *text, struct diags *diags)
{
    struct config_parser parser = {config_new((struct origin){""}), diags, {"", 1}};
    AUTO_FREE char *copy = xstrdup(text);
    char *event = config_clean(copy, false);

    start_section(&parser, SECTION_DYNAMIC);
    if (event[0] != '\0')
        parse_event(&parser, event, NULL);
    return parser.config;
}

bool config_has_derived(const struct config *config, const char *name)
{
    ARRAY_FOREACH (section, config->sections, config->n_sections)
        if (section->kind == SECTION_DERIVED && strcmp(section->names.items[0], name) == 0)
            return true;
    return false;
}

void config_drop_sections(struct config *config)
{
    ARRAY_FOREACH (section, config->sections, config->n_sections) {
        ARRAY_FOREACH (line, section->lines, section->n_lines)
            config_line_clear(line);
        free(section->lines);
        strings_clear(&section->names);
    }
    free_pointer(&config->sections);
    config->n_sections = 0;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    config_drop_sections(config);
    strings_clear(&config->cgroups.globs);
    strings_clear(&config->cgroups.cheap_presets);
    cpuset_clear(&config->skipped_cpus);
    free(config->tables);
    free(config->error);
    config_files_clear(&config->files);
    free(config);
}
