// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/text.h"

/* Cuts the names to a width of 12 or more. They stay whole if cut ones would look the same. */
void shorten_names(struct strings *names, size_t width);
