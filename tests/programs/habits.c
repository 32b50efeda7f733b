/* Each rank says what it has computed, around the habit that the first argument names. */
#define _GNU_SOURCE
#include <TAU.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>

#include "expect.h"

static int rank, size;
static char **words;

static int is(const char *habit) { return !strcmp(words[1], habit); }

static void timer(const char *name) {
    (void)name;
    TAU_START(name);
    TAU_STOP(name);
}

/* It never starts MPI, and does all that could leave a file. */
static int helper(void) {
    for (int call = 0; call < 10000; call++) timer("helping");
    if (words[2] && !strcmp(words[2], "dump")) {
        TAU_DB_DUMP();
    }
    if (words[2] && !strcmp(words[2], "die")) raise(SIGKILL);
    return 5;
}

static void run_helpers(void) {
    int status;
    fflush(stdout);
    if (fork() == 0) {
        execl(words[0], words[0], "helper", words[2], (char *)NULL);
        _exit(1);
    }
    wait(&status);
    /* The shell ends first, so this one has lost its parent. */
    char command[4096];
    snprintf(command, sizeof command, "(sleep 0.1; '%s' helper; echo $?) &", words[0]);
    FILE *orphan = popen(command, "r");
    int digit = fgetc(orphan);
    pclose(orphan);
    snprintf(command, sizeof command, "'%s' helper", words[0]);
    printf("rank %d has children with %d, %c and %d\n", rank, status, digit, system(command));
}

static void spawn(void) {
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    int is_child = other != MPI_COMM_NULL, value = 42 * !is_child;
    if (!is_child)
        MPI_Comm_spawn(words[0], words + 1, 3, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
    if (is_child && rank < 2) MPI_Recv(&value, 1, MPI_INT, rank, 0, other, MPI_STATUS_IGNORE);
    if (!is_child) MPI_Send(&value, 1, MPI_INT, rank, 0, other);
    printf("%s %d has %d\n", is_child ? "child" : "parent", rank, value);
    MPI_Comm_disconnect(&other);
}

static atomic_int is_over, loads;

static void *load_and_unload(void *path) {
    while (!is_over) {
        void *plugin = dlopen(path, RTLD_NOW);
        CHECK(plugin);
        ((void (*)(void))dlsym(plugin, "run"))();
        CHECK(dlclose(plugin) == 0);
        loads++;
    }
    return NULL;
}

static void fill_disk(void) {
    static const char block[512];
    int file = open(words[2], O_WRONLY | O_CREAT, 0600);
    while (write(file, block, sizeof block) > 0) {}
    close(file);
}

static void stop_outermost(void) { TAU_STOP("outermost"); }

int main(int argc, char **argv) {
    CHECK(argc > 1);
    words = argv;
    if (is("helper")) return helper();
    pthread_t loaders[2];
    if (is("libraries"))
        for (int at = 0; at < 2; at++) CHECK(pthread_create(&loaders[at], NULL, load_and_unload, argv[2 + at]) == 0);
    if (is("timers")) {
        TAU_START("outermost");
        atexit(stop_outermost);
        TAU_START("inner");
    }

    int provided, sum;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (is("children")) run_helpers();
    if (is("spawn")) spawn();
    if (is("libraries"))
        for (int before = loads; loads < before + 200;) usleep(1000);
    if (is("names"))
        for (int task = 0; task < atoi(argv[2]); task++) {
            char name[64];
            snprintf(name, sizeof name, "task %d of rank %d", task, rank);
            timer(name);
        }
    if (is("leaves")) CHECK(chdir(argv[2]) == 0);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (is("fills") && rank == 0) fill_disk();
    if (is("leaves") && rank == 0) CHECK(rmdir(argv[2]) == 0);
    if (is("late") && rank == atoi(argv[2])) sleep(atoi(argv[3]));
    MPI_Finalize();

    if (is("children")) run_helpers();
    if (is("timers")) {
        TAU_STOP("inner");
        timer("afterwards");
    }
    is_over = 1;
    if (is("libraries"))
        for (int at = 0; at < 2; at++) CHECK(pthread_join(loaders[at], NULL) == 0);
    printf("rank %d has sum %d\n", rank, sum);
    return 0;
}
