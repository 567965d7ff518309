// SPDX-License-Identifier: GPL-2.0-or-later
#include "findings/template.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/diag.h"
#include "render/number.h"

struct filler {
    template_lookup_fn *look_up;
    void *context;
    char *text;
    bool lacks_figure;
};

static int add_figure(struct filler *filler, const char *start, size_t length, char **why)
{
    AUTO_FREE char *inside = xstrndup(start, length);
    AUTO_FREE char *text = NULL;
    AUTO_FREE char *cause = NULL;
    AUTO(formula_clear) struct formula formula = {0};
    const struct named_style *style = style_take(inside, &cause);
    double number = NAN;

    if (!style || formula_parse(inside, 1, &formula, &cause) < 0 ||
        filler->look_up(&formula, filler->context, &text, &number, &cause) < 0)
        return fail(why, -EINVAL, "in {%.*s}, %s", (int) length, start, cause);
    filler->lacks_figure |= !text && !isfinite(number);
    if (!text && isfinite(number))
        text = xstrdup(NUMBER_IN(number, style->style, style->unit));
    text_append(&filler->text, "", "%s", text ? text : "(unknown)");
    return 0;
}

/* Fills the text up to a square bracket or to its end, and moves past what it has filled. */
static int fill_part(struct filler *filler, const char **text, char **why)
{
    for (;;) {
        size_t length = strcspn(*text, "{}[]");

        text_append(&filler->text, "", "%.*s", (int) length, *text);
        *text += length;
        if (**text == '}')
            return fail(why, -EINVAL, "a } has no { before it");
        if (**text != '{')
            return 0;
        length = strcspn(++*text, "{}");
        if ((*text)[length] != '}')
            return fail(why, -EINVAL, "a { has no } after it");
        if (add_figure(filler, *text, length, why) < 0)
            return -EINVAL;
        *text += length + 1;
    }
}

static int fill(struct filler *filler, const char *text, char **why)
{
    while (fill_part(filler, &text, why) == 0) {
        size_t length = strlen(filler->text);
        bool lacked_figure = filler->lacks_figure;

        if (*text == '\0')
            return 0;
        if (*text++ == ']')
            return fail(why, -EINVAL, "a ] has no [ before it");
        filler->lacks_figure = false;
        if (fill_part(filler, &text, why) < 0)
            break;
        if (*text != ']')
            return fail(why, -EINVAL, "a [ has no ] after it, or has another [ inside");
        text++;
        if (filler->lacks_figure)
            filler->text[length] = '\0';
        filler->lacks_figure = lacked_figure;
    }
    return -EINVAL;
}

int template_fill(const char *text, template_lookup_fn *look_up, void *context, char **ret,
                  char **why)
{
    struct filler filler = {look_up, context};

    if (fill(&filler, text, why) < 0) {
        free(filler.text);
        return -EINVAL;
    }
    *ret = filler.text;
    return !filler.lacks_figure;
}
