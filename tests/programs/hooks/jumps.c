/* Leaves functions by longjmp, and runs some in signal handlers and on other stacks. */
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

#include "common.h"

static jmp_buf recovery;
static ucontext_t caller, coroutine;

KEPT void leaf(void) { sink++; }
KEPT void jumps(void) { if (sink >= 0) longjmp(recovery, 1); }
KEPT void middle(void) { jumps(), sink++; }
KEPT void many_arguments(long a, long b, long c, long d, long e, long f, long g, long h, long i) { sink += a + b + c + d + e + f + g + h + i; }

KEPT void recovers(void) {
    if (!setjmp(recovery)) middle();
    usleep(100000);
    many_arguments(1, 2, 3, 4, 5, 6, 7, 8, 9);
    sink++;
}

KEPT void on_alarm(int signal) { leaf(), sink += signal; }

/* The handler's first calls interrupt malloc, in a process with a second thread. */
KEPT void *allocates_under_signals(void *high_stack) {
    sigaltstack(&(stack_t){.ss_sp = high_stack, .ss_size = 1 << 18}, NULL);
    sigset_t alarm;
    sigemptyset(&alarm), sigaddset(&alarm, SIGALRM), pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
    for (int round = 0; round < 50000; round++) {
        void *volatile block = malloc(2000 + round % 5000);
        many_arguments(1, 2, 3, 4, 5, 6, 7, 8, 9);
        free(block);
    }
    return NULL;
}

KEPT void yields(void) { swapcontext(&coroutine, &caller), leaf(), sink++; }

int main(void) {
    recovers();

    char high_stack[1 << 18];
    sigset_t alarm;
    sigemptyset(&alarm), sigaddset(&alarm, SIGALRM), sigprocmask(SIG_BLOCK, &alarm, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    for (int flags = 0; flags < 2; flags++) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = flags ? SA_ONSTACK : 0}, NULL);
        pthread_t thread;
        pthread_create(&thread, NULL, allocates_under_signals, high_stack), pthread_join(thread, NULL);
    }

    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = malloc(1 << 18), .ss_size = 1 << 18};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, yields, 0);
    swapcontext(&caller, &coroutine), leaf(), swapcontext(&caller, &coroutine), leaf();
    return 0;
}
