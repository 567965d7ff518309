// SPDX-License-Identifier: GPL-2.0-or-later
/* The shape of an event's own word: PMU/TERMS/MODIFIERS, and {groups}. */
#pragma once

#include "base/alloc.h"

#define MODIFIERS "ukhGHD"

/* Fails if `text` holds anything but printable ASCII. */
int spelling_check_ascii(const char *text, char **why);

/* Cuts the event off the front of *text. Spaces between its slashes are dropped. */
char *spelling_take(char **text);

/* Checks the event, and moves any name= term out of it into *ret_name. */
int spelling_check(char *event, char **ret_name, char **why);

int spelling_check_modifiers(const char *letters, char **why);

/* Cuts the next member off a group's inside, at a comma that is not between slashes. */
char *spelling_take_member(char **text);
