// SPDX-License-Identifier: GPL-2.0-or-later
/* libFuzzer's entry point, and the input as a string. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void) 0 : abort())
