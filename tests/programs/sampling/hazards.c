/* Does what a sampler's signals are known to break. The argument names a case. */
#define _GNU_SOURCE
#include <alloca.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define CHECK(condition) \
    if (!(condition)) { \
        fprintf(stderr, "line %d: %s: %s\n", __LINE__, #condition, strerror(errno)); \
        exit(1); \
    }

BURNER(compute)

static volatile sig_atomic_t caught[NSIG];
static void count(int signal) { caught[signal]++; }

static void run_threads(void *(*routine)(void *), int threads, size_t stack) {
    pthread_t ids[4];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack);
    for (int at = 0; at < threads; at++) CHECK(!pthread_create(&ids[at], &attributes, routine, &ids));
    for (int at = 0; at < threads; at++) {
        void *result;
        CHECK(!pthread_join(ids[at], &result) && result == &ids);
    }
}

/* None of these calls is restarted after a handler, whatever its flags. */
static void *wait_often(void *result) {
    int pair[2], epoll = epoll_create1(0);
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    struct timeval patience = {0, 1};
    CHECK(!setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience));
    struct pollfd many[200];
    for (int at = 0; at < 200; at++) many[at] = (struct pollfd){pair[0], POLLIN, 0};
    sem_t never;
    sem_init(&never, 0, 0);
    sigset_t none;
    sigemptyset(&none);
    prctl(PR_SET_TIMERSLACK, 1);
    const struct timespec moment = {0, 2000};
    for (int round = 0; processor_seconds() < 0.4; round++) {
        CHECK(!nanosleep(&moment, NULL));
        CHECK(!poll(many, 200, 0));
        CHECK(!ppoll(many, 200, &moment, &none));
        CHECK(!select(0, NULL, NULL, NULL, &(struct timeval){0, 2}));
        struct timespec soon;
        clock_gettime(CLOCK_REALTIME, &soon);
        soon.tv_nsec += soon.tv_nsec < 999990000 ? 5000 : 0;
        CHECK(sem_timedwait(&never, &soon) && errno == ETIMEDOUT);
        if (round % 100 == 0) {
            char byte;
            CHECK(read(pair[0], &byte, 1) < 0 && errno == EAGAIN);
            CHECK(!epoll_wait(epoll, &(struct epoll_event){0}, 1, 1));
            compute(0.004);
        }
    }
    return result;
}

static void waits(void) { run_threads(wait_often, 3, 1 << 20); }

static void own_timers(void) {
    const int timers[] = {ITIMER_PROF, ITIMER_VIRTUAL, ITIMER_REAL};
    for (int number = 1; number < NSIG; number++) signal(number, count);
    for (int at = 0; at < 3; at++) CHECK(!setitimer(timers[at], &(struct itimerval){{0, 0}, {0, 20000}}, NULL));
    compute(0.3);
    for (int number = 1; number < NSIG; number++)
        CHECK(caught[number] == (number == SIGPROF || number == SIGVTALRM || number == SIGALRM));
}

static void resets(void) {
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    compute(0.3);
}

static void blocks(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    compute(0.3);
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0, 0}) < 0 && errno == EAGAIN);
}

/* Each child becomes a program that has no handler of ours. */
static void forks(void) {
    char self[PATH_MAX] = "";
    CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    for (int child = 0; child < 10; child++) {
        if (!fork()) {
            if (child % 2) execl(self, self, "execs", NULL);
            compute(0.005);
            exit(0);
        }
        int status;
        CHECK(wait(&status) > 0 && status == 0);
    }
    compute(0.7);
}

static void execs(void) {
    compute(0.02);
    execle("/proc/self/exe", "hazards", "brief", NULL, (char *[]){NULL});
    exit(1);
}

static void brief(void) { compute(0.02); }

/* Leaves less of the stack than the kernel needs for a signal's frame. */
static void *fill_stack(void *result) {
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    CHECK(!pthread_getattr_np(pthread_self(), &attributes));
    pthread_attr_getstack(&attributes, &lowest, &size);
    compute(0.001);
    /* cppcheck-suppress allocaCalled */
    /* cppcheck-suppress allocaCalled */
    volatile char *filler = alloca((char *)&size - (char *)lowest - 700);
    *filler = 0;
    compute(0.3);
    return result;
}

static void small_stack(void) { run_threads(fill_stack, 1, PTHREAD_STACK_MIN); }

static void compute_in_handler(int signal) { compute(0.01 * signal); }

static void own_signal_stack(void) {
    static char stack[1 << 15];
    CHECK(!sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL));
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = compute_in_handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    compute(0.2);
}

/* The least that Linux accepts on x86-64, where it cannot hold a signal's frame. */
static void tiny_signal_stack(void) {
    static char stack[1 << 15];
    stack_t tiny = {.ss_sp = stack, .ss_size = 2048}, before;
    while (sigaltstack(&tiny, &before)) CHECK((tiny.ss_size += 1024) < sizeof stack);
    compute(0.3);
    CHECK(!sigaltstack(&before, NULL));
    compute(0.1);
}

static void *compute_for_ever(void *result) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (;;) compute(1);
    return result;
}

static void *leave_early(void *result) { pthread_exit(result); }

/* glibc sends each thread a signal to change the user id, and another to cancel it. */
static void thread_signals(void) {
    pthread_t id;
    void *result;
    CHECK(!pthread_create(&id, NULL, compute_for_ever, NULL));
    for (int round = 0; round < 20; round++) {
        CHECK(!setuid(getuid()));
        compute(0.01);
    }
    CHECK(!pthread_cancel(id) && !pthread_join(id, &result) && result == PTHREAD_CANCELED);
    for (int round = 0; round < 300; round++) run_threads(leave_early, 4, 1 << 16);
}

int main(int argc, char **argv) {
#define CASE(name) if (argc > 1 && !strcmp(argv[1], #name)) return name(), 0;
    CASE(waits) CASE(own_timers) CASE(resets) CASE(blocks) CASE(forks) CASE(execs) CASE(brief)
    CASE(small_stack) CASE(own_signal_stack) CASE(tiny_signal_stack) CASE(thread_signals)
    return 2;
}
