// Sums large vectors over all ranks, and checks each sum. It stops after the number of rounds that
// its argument gives.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kLength = 1 << 18 };

int main(int count, char** words) {
  static long own[kLength];
  static long sums[kLength];
  int rank = 0;
  int ranks = 0;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (long round = 0; round < strtol(words[1], NULL, 10); ++round) {
    for (long at = 0; at < kLength; ++at) own[at] = (rank + 1) * (at + round);
    MPI_Allreduce(own, sums, kLength, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    for (long at = 0; at < kLength; ++at) {
      if (sums[at] != ranks * (ranks + 1) / 2 * (at + round)) MPI_Abort(MPI_COMM_WORLD, 3);
    }
    if (rank == 0 && round == 2) printf("the sums of %d ranks are right\n", ranks);
    (void)fflush(stdout);
  }
  MPI_Finalize();
  return 0;
}
