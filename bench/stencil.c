// SPDX-License-Identifier: GPL-2.0-or-later
/* Diffuses heat along a rod. At each step the ranks swap their ends, and add up the change. */
#include <mpi.h>
#include <stdio.h>

enum {
    CELLS = 50000,
    STEPS = 20000,
};

static void swap_ends(double *cells, int left, int right)
{
    MPI_Sendrecv(&cells[1], 1, MPI_DOUBLE, left, 0, &cells[CELLS + 1], 1, MPI_DOUBLE, right, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&cells[CELLS], 1, MPI_DOUBLE, right, 0, &cells[0], 1, MPI_DOUBLE, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    static double rods[2][CELLS + 2];
    double change = 0;
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 1; i <= CELLS; i++)
        rods[0][i] = 1 + rank + i % 1000;
    for (int step = 0; step < STEPS; step++) {
        double *old = rods[step % 2], *new = rods[1 - step % 2];

        swap_ends(old, (rank + size - 1) % size, (rank + 1) % size);
        change = 0;
        for (int i = 1; i <= CELLS; i++) {
            new[i] = (old[i - 1] + old[i] + old[i + 1]) / 3;
            change += (new[i] - old[i]) * (new[i] - old[i]);
        }
        MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("%g\n", change);
    return MPI_Finalize();
}
