// SPDX-License-Identifier: GPL-2.0-or-later
#include "pages/html.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/version.h"
#include "render/message.h"
#include "render/number.h"

EMBED(page_css, "src/pages/page.css");
EMBED(page_html, "src/pages/page.html");
EMBED(job_html, "src/pages/job.html");
EMBED(against_html, "src/pages/against.html");
EMBED(fleet_html, "src/pages/fleet.html");
EMBED(flame_html, "src/pages/flame.html");
EMBED(chart_html, "src/pages/chart.html");
EMBED(time_html, "src/pages/time.html");
EMBED(ranking_html, "src/pages/ranking.html");

static const char *const templates[][2] = {
    {"style", page_css},   {"job", job_html},         {"against", against_html},
    {"fleet", fleet_html}, {"flame", flame_html},     {"chart", chart_html},
    {"time", time_html},   {"ranking", ranking_html},
};

struct scope {
    const json_t *value;
    const struct scope *outer;
};

struct html_writer {
    FILE *out;
    const char *body; /* The template that {{>body}} stands for. */
};

json_t *taken_text_json(char *text)
{
    json_t *value = text_json(text);

    free(text);
    return value;
}

json_t *taken_strings_json(struct strings list)
{
    json_t *value = strings_json(&list);

    strings_clear(&list);
    return value;
}

static const json_t *look_up(const struct scope *scope, const char *key)
{
    if (strcmp(key, ".") == 0)
        return scope->value;
    for (; scope; scope = scope->outer)
        if (value_at(scope->value, key))
            return value_at(scope->value, key);
    return NULL;
}

static void write_escaped(FILE *out, const char *text)
{
    for (const unsigned char *c = (const unsigned char *) text; *c != '\0'; c++) {
        if (*c < ' ' || *c == '\x7f')
            fprintf(out, "\\x%02x", *c);
        else if (strchr("<>&\"'", *c))
            fprintf(out, "&#%d;", *c);
        else
            fputc(*c, out);
    }
}

/* A number with no style is a coordinate. */
static void write_value(FILE *out, char *tag, const struct scope *scope)
{
    const struct named_style *style = strstr(tag, " as ") ? style_take(tag, NULL) : NULL;
    const json_t *value = look_up(scope, tag);

    if (json_is_string(value))
        write_escaped(out, json_string_value(value));
    else if (style)
        write_escaped(out, NUMBER_IN(json_is_number(value) ? json_number_value(value) : NAN,
                                     style->style, style->unit));
    else if (json_is_number(value))
        fprintf(out, "%.5g", json_number_value(value));
}

static size_t count_passes(const json_t *value)
{
    if (json_is_array(value))
        return json_array_size(value);
    return value && !json_is_null(value) && !json_is_false(value) &&
           !(json_is_number(value) && json_number_value(value) == 0);
}

/* NOLINTBEGIN(misc-no-recursion): the templates' own nesting bounds it. */
static const char *fill(const struct html_writer *writer, const char *text,
                        const struct scope *scope);

static const char *fill_section(const struct html_writer *writer, const char *tag, const char *text,
                                const struct scope *scope)
{
    const json_t *value = scope ? look_up(scope, tag + 1) : NULL;
    size_t count = count_passes(value);
    const char *end = NULL;

    if (tag[0] != '#')
        return fill(writer, text, (count > 0) == (tag[0] == '?') ? scope : NULL);
    for (size_t i = 0; i < count; i++)
        end = fill(writer, text,
                   &(struct scope){json_is_array(value) ? json_array_get(value, i) : value, scope});
    return end ? end : fill(writer, text, NULL);
}

/* Returns what follows the end of the section. With no scope, it only looks for that. */
static const char *fill(const struct html_writer *writer, const char *text,
                        const struct scope *scope)
{
    for (const char *start; (start = strstr(text, "{{"));) {
        size_t length = strcspn(start + 2, "}");
        AUTO_FREE char *tag = xstrndup(start + 2, length);

        if (scope)
            fwrite(text, 1, (size_t) (start - text), writer->out);
        text = start + length + strlen("{{}}");
        if (tag[0] == '/')
            return text;
        if (strchr("#?^", tag[0]))
            text = fill_section(writer, tag, text, scope);
        else if (scope && tag[0] != '>')
            write_value(writer->out, tag, scope);
        ARRAY_FOREACH (pair, templates, ARRAY_SIZE(templates))
            if (scope && tag[0] == '>' &&
                text_equal((*pair)[0], text_equal(tag, ">body") ? writer->body : tag + 1))
                fill(writer, (*pair)[1], scope);
    }
    fputs(text, writer->out);
    return NULL;
}
/* NOLINTEND(misc-no-recursion) */

void html_write(const char *path, const char *template, json_t *model)
{
    FILE *out = strcmp(path, "-") == 0 ? stdout : fopen(path, "we");

    if (!out)
        quit(EXIT_FAILURE, "cannot write %s: %m", path);
    set_at(model, "version", text_json(PERFEVENT_VERSION));
    fill(&(struct html_writer){out, template}, page_html, &(struct scope){model});
    json_decref(model);
    if (fflush(out) != 0 || ferror(out) || (out != stdout && fclose(out) != 0))
        quit(EXIT_FAILURE, "cannot write %s: %m", path);
}
