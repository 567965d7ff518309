// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#define PERFEVENT_VERSION "2.2.0"
