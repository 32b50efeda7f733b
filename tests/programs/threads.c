/* On each rank, 4 threads at once send to their own rank over communicators that they make and
 * free; then 300 short threads send once each. */
#include <pthread.h>

#include "expect.h"

enum { BUSY = 4, GENERATIONS = 5, MESSAGES = 1000, SHORT = 300 };
static MPI_Comm parents[BUSY];

static void send_to_self(MPI_Comm comm, int bytes) {
    char out[BUSY] = {0}, in[BUSY];
    int self;
    MPI_Comm_rank(comm, &self);
    MPI_Sendrecv(out, bytes, MPI_CHAR, self, 0, in, bytes, MPI_CHAR, self, 0, comm, MPI_STATUS_IGNORE);
}

static void *busy(void *argument) {
    long thread = (long)argument;
    for (int generation = 0; generation < GENERATIONS; generation++) {
        MPI_Comm own;
        MPI_Comm_split(parents[thread], 0, generation % 2 ? world_rank() : -world_rank(), &own);
        for (int message = 0; message < MESSAGES; message++) send_to_self(own, thread + 1);
        MPI_Comm_free(&own);
    }
    return NULL;
}

static void *brief(void *unused) {
    send_to_self(MPI_COMM_WORLD, 1);
    return unused;
}

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    CHECK(provided == MPI_THREAD_MULTIPLE);
    pthread_t threads[BUSY];
    for (long thread = 0; thread < BUSY; thread++) MPI_Comm_dup(MPI_COMM_WORLD, &parents[thread]);
    for (long thread = 0; thread < BUSY; thread++) pthread_create(&threads[thread], NULL, busy, (void *)thread);
    for (long thread = 0; thread < BUSY; thread++) pthread_join(threads[thread], NULL);
    for (int thread = 0; thread < SHORT; thread++) {
        pthread_create(threads, NULL, brief, NULL);
        pthread_join(threads[0], NULL);
    }
    usleep(200000);
    return MPI_Finalize();
}
