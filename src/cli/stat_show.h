// SPDX-License-Identifier: GPL-2.0-or-later
/* The text that stat prints. */
#pragma once

#include "cli/record.h"

record_shower stat_show;
