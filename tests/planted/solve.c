// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: solve even|uneven
 * An OpenMP loop with a barrier after each step, which runs until it is killed. With "uneven", a
 * row's cost grows with the square of its number, so the last thread has most of the work.
 */
#include <stdbool.h>
#include <string.h>

enum {
    ROWS = 240,
    COLUMNS = 10000
};

static volatile unsigned sums[ROWS];

int main(int argc, char **argv)
{
    bool is_uneven = argc > 1 && strcmp(argv[1], "uneven") == 0;

    for (;;) {
#pragma omp parallel for schedule(static)
        for (unsigned row = 0; row < ROWS; row++) {
            unsigned columns = is_uneven ? 3 * COLUMNS * row / ROWS * row / ROWS : COLUMNS;

            for (unsigned column = 0; column < columns; column++)
                sums[row] += row * column;
        }
    }
}
