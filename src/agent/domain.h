/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent's performance metrics domain. PCP's install scripts read it from here too. */
#define PERFEVENT 127
