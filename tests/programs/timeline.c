/* timeline ROUNDS [MODE]: messages round a ring, with functions, a timer and threads to trace. */
#include <TAU.h>
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 100, STEPS = 300, DESCRIPTORS = 1000 };
static pthread_barrier_t all_have_stepped;

__attribute__((noinline)) void step(void) { __asm__ volatile(""); }

static void steps(int count) {
    for (int i = 0; i < count; i++) {
        TAU_START("tick");
        step();
        TAU_STOP("tick");
    }
}

static void *worker(void *stays) {
    steps(STEPS);
    if (stays) TAU_START("for ever");
    pthread_barrier_wait(&all_have_stepped);
    while (stays) pause();
    return NULL;
}

static void run_threads(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&all_have_stepped, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, worker, i ? NULL : "stays");
    pthread_barrier_wait(&all_have_stepped);
    for (int i = 1; i < THREADS; i++) pthread_join(threads[i], NULL);
}

/* Forks, and puts a file of its own in the place of every descriptor. Gives that file's size. */
static int upset(int count) {
    steps(count);
    if (fork() == 0) {
        steps(count);
        exit(0);
    }
    wait(NULL);
    int own = open("own", O_WRONLY | O_CREAT, 0600);
    for (int other = 3; other < DESCRIPTORS; other++) dup2(own, other);
    steps(count);
    for (int other = 3; other < DESCRIPTORS; other++) close(other);
    steps(count);
    struct stat status;
    return stat("own", &status) || status.st_size;
}

int main(int argc, char **argv) {
    int rounds = atoi(argv[1]), rank, size, token = 0;
    const char *mode = argc > 2 ? argv[2] : "";
    if (!strcmp(mode, "upset")) return upset(rounds);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (!strcmp(mode, "threads")) run_threads();
    if (!strcmp(mode, "small-files")) setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000});
    TAU_START("nap");
    usleep(50000);
    TAU_STOP("nap");
    steps(rounds);
    if (!strcmp(mode, "killed")) raise(SIGKILL);
    for (int i = 0; i < 20 && size > 1; i++) {
        if (rank == 0) MPI_Send(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(&token, 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank != 0) MPI_Send(&token, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
