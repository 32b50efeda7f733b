/* Touches known numbers of pages in timers, in the way that its argument names. */
#include <TAU.h>
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : exit(__LINE__))

static pthread_barrier_t barrier;

static void touch(size_t pages) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = pages * page;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page) ((volatile char *)memory)[at] = 1;
    munmap(memory, size);
}

static void touch_in(const char *timer, size_t pages) {
    TAU_START(timer);
    touch(pages);
    TAU_STOP(timer);
}

static void recurse(int depth) {
    TAU_START("recursive");
    touch(500);
    if (depth > 1) recurse(depth - 1);
    TAU_STOP("recursive");
}

static long cpu_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void known(void) {
    TAU_START("outer");
    touch(1000);
    touch_in("touch", 1500);
    touch_in("touch", 1500);
    TAU_START("sleep");
    usleep(50000);
    TAU_STOP("sleep");
    TAU_STOP("outer");
    recurse(3);
    TAU_START("spin");
    for (long until = cpu_microseconds() + 20000; cpu_microseconds() < until;) continue;
    TAU_STOP("spin");
}

/* It is still in its timer at the purge, and when the profile is taken. */
static void *linger(void *unused) {
    TAU_START("open");
    touch(700);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    touch(2000);
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

static void purge(void) {
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, linger, NULL);
    touch_in("touch", 900);
    TAU_START("across");
    touch(600);
    pthread_barrier_wait(&barrier);
    TAU_DB_PURGE();
    pthread_barrier_wait(&barrier);
    touch(400);
    touch_in("touch", 300);
    TAU_STOP("across");
    pthread_barrier_wait(&barrier);
}

static void *work(void *waits) {
    touch_in("worker", 200);
    if (waits) {
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

/* More threads than descriptors, first in turn and then at once. */
static void threads(void) {
    enum { COUNT = 150 };
    pthread_t all[COUNT];
    const struct rlimit few = {128, 128};
    REQUIRE(setrlimit(RLIMIT_NOFILE, &few) == 0);
    int lowest = dup(2);
    close(lowest);
    for (int at = 0; at < COUNT; at++) {
        pthread_create(all, NULL, work, NULL);
        pthread_join(all[0], NULL);
    }
    pthread_barrier_init(&barrier, NULL, COUNT + 1);
    for (int at = 0; at < COUNT; at++) pthread_create(all + at, NULL, work, all);
    pthread_barrier_wait(&barrier);
    REQUIRE(dup(2) == lowest);
    pthread_barrier_wait(&barrier);
    for (int at = 0; at < COUNT; at++) pthread_join(all[at], NULL);
}

/* Puts a file in the place of every high descriptor, and checks that nobody reads it. */
static void reuse(void) {
    int file = open("/proc/self/exe", O_RDONLY);
    for (int number = 700; number < 1100; number++) {
        if (fcntl(number, F_GETFD) >= 0) dup2(file, number);
    }
    touch_in("touch", 300);
    REQUIRE(lseek(file, 0, SEEK_CUR) == 0);
}

static void forks(void) {
    int status = 1;
    TAU_START("parent");
    if (fork() == 0) {
        touch_in("child", 5000);
        TAU_STOP("parent");
        _exit(0);
    }
    wait(&status);
    TAU_STOP("parent");
    REQUIRE(status == 0);
    touch_in("touch", 300);
}

int main(int argc, char **argv) {
    if (!strcmp(argv[1], "no MPI")) {
        known();
        return 0;
    }
    MPI_Init(&argc, &argv);
    if (!strcmp(argv[1], "purge")) purge();
    else if (!strcmp(argv[1], "threads")) threads();
    else if (!strcmp(argv[1], "reuse")) reuse();
    else if (!strcmp(argv[1], "fork")) forks();
    else known();
    if (!strcmp(argv[1], "dump")) TAU_DB_DUMP();
    return MPI_Finalize();
}
