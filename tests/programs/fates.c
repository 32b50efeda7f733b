/* After 10 reductions, meets the fate that its argument names. Under "hang" it waits for the file
 * ../go. With "large" as well, it fills 300 MB before MPI_Init. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "expect.h"

#define KERNEL __attribute__((noipa)) static void

static int rank, size, value;
static const char *fate;
static char *volatile memory;
static volatile sig_atomic_t signals, forks;

static int is(const char *name) { return !strcmp(fate, name); }
static void count_signal(int number) { (void)number, signals++; }
static void count_fork(void) { forks++; }
static void leave(int number) { _exit(number + 1); }

__attribute__((constructor(101))) static void before_main(void) {
    signal(SIGCHLD, count_signal);
    pthread_atfork(count_fork, NULL, NULL);
}

KERNEL stumble(void) {
    usleep(300000);
    if (is("abort")) MPI_Abort(MPI_COMM_WORLD, 3);
    if (is("exit")) exit(3);
    if (is("_exit")) _exit(4);
    if (is("exec")) execlp("sh", "sh", "-c", "sleep 1; exit 3", NULL);
    if (is("handler")) signal(SIGTERM, leave), raise(SIGTERM);
    if (is("closed")) close_range(900, ~0U, 0), usleep(100000), raise(SIGKILL);
    if (is("assert")) abort();
    *memory = 1;
}

KERNEL await_word(void) {
    fclose(fopen("../ready", "w"));
    /* Only a handler cuts a sleep short, and MPICH has one for the signal that its launcher passes on. */
    struct sigaction of_mpi;
    sigaction(SIGUSR1, NULL, &of_mpi);
    while (access("../go", F_OK)) CHECK(usleep(20000) == 0 || of_mpi.sa_handler != SIG_DFL);
}

KERNEL solve(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (is("hang")) {
        if (rank == size - 1) await_word(), MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        if (rank == 0) MPI_Recv(&value, 1, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (is("work")) {
        usleep(250000);
    } else if (is("all-exit")) {
        exit(0);
    } else if (is("look")) {
        for (int number = 1; number < 32; number++) {
            struct sigaction action;
            sigset_t blocked;
            sigaction(number, NULL, &action), sigprocmask(SIG_BLOCK, NULL, &blocked);
            printf("%d: %d %x %d\n", number, action.sa_handler == SIG_DFL, action.sa_flags, sigismember(&blocked, number));
        }
        int child = waitpid(-1, NULL, WNOHANG | __WALL), error = errno;
        printf("child %d, none %d, signals %d, forks %d\n", child, error == ECHILD, signals, forks);
    } else if (rank == 0) {
        stumble();
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    fate = argv[1];
    if (argc > 2) memory = memset(malloc(300 << 20), 1, 300 << 20);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < 10; step++) MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    solve();
    return MPI_Finalize();
}
