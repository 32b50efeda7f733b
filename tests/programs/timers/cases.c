/* Does what its argument names, and then times "later". */
#include <TAU.h>
#include <dlfcn.h>

#include "job.h"

static void timed(const char *name) {
    TAU_START(name);
    TAU_STOP(name);
}

static void descend(int depth) {
    TAU_START("deep");
    if (depth > 1) descend(depth - 1);
    TAU_STOP("deep");
}

static void *short_thread(void *is_forgetful) {
    TAU_PROFILE_TIMER(timer, "short", "", TAU_USER);
    TAU_PROFILE_START(timer);
    if (!is_forgetful) {
        TAU_PROFILE_STOP(timer);
    }
    return NULL;
}

/* The first few race to create the timer. */
static void short_threads(void *is_forgetful) {
    pthread_t threads[8];
    for (int round = 0; round < 250; round++) {
        for (int i = 0; i < 8; i++) pthread_create(&threads[i], NULL, short_thread, is_forgetful);
        for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
    }
}

static pthread_barrier_t meeting;

static void *across_purge(void *is_busy_after) {
    TAU_START("across");
    timed("before");
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    if (!is_busy_after) pause();
    timed("after");
    TAU_STOP("across");
    return NULL;
}

/* One thread has ended by the purge, one goes on after it, and one sleeps to the end. */
static void purge_threads(void) {
    pthread_t ended, busy, asleep;
    pthread_barrier_init(&meeting, NULL, 3);
    pthread_create(&ended, NULL, short_thread, NULL);
    pthread_join(ended, NULL);
    pthread_create(&busy, NULL, across_purge, &meeting);
    pthread_create(&asleep, NULL, across_purge, NULL);
    pthread_barrier_wait(&meeting);
    TAU_DB_PURGE();
    pthread_barrier_wait(&meeting);
    pthread_join(busy, NULL);
}

static void null_handles(void) {
    void *never = NULL;
    TAU_REGISTER_EVENT(event, "event");
    TAU_PROFILER_START(never);
    TAU_PROFILER_START(event);
    TAU_EVENT(never, 1);
    TAU_PROFILE_TIMER_SET_NAME(never, "name");
    TAU_PROFILER_STOP(never);
}

static void queries(void) {
    void *timer;
    long calls, children;
    const char **names, **metrics;
    int count, metric_count, *all_calls, *all_children, *samples;
    double inclusive, **all_exclusive, **all_inclusive, *max, *min, *mean, *squares;
    TAU_PROFILER_CREATE(timer, "first name", "", TAU_USER);
    TAU_PROFILE_TIMER_SET_NAME(timer, "asked");
    TAU_PROFILER_START(timer);
    timed("child");
    timed("child");
    usleep(2000);
    TAU_PROFILER_STOP(timer);
    TAU_PROFILER_GET_CALLS(timer, &calls);
    TAU_PROFILER_GET_CHILD_CALLS(timer, &children);
    TAU_PROFILER_GET_INCLUSIVE_VALUES(timer, &inclusive);
    printf("answer %s %ld %ld %d\n", TAU_PROFILE_TIMER_GET_NAME(timer), calls, children,
           inclusive >= 2000);
    TAU_GET_FUNC_NAMES(names, count);
    TAU_GET_FUNC_VALS(names, count, all_exclusive, all_inclusive, all_calls, all_children, metrics,
                      metric_count);
    if (count) printf("answer %s %d %s\n", names[count - 1], all_calls[count - 1], metrics[0]);
    TAU_TRIGGER_EVENT("event", 2);
    TAU_TRIGGER_EVENT("event", 4);
    TAU_GET_EVENT_NAMES(names, count);
    TAU_GET_EVENT_VALS(names, count, samples, max, min, mean, squares);
    if (count) printf("answer %s %d %g %g %g %g\n", *names, *samples, *max, *min, *mean, *squares);
}

#define STUB(result, name, ...) ((result(*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, "ps_tool_" name))

static void perfstubs(void) {
    STUB(void, "initialize", void)();
    STUB(void, "timer_start", void *)(STUB(void *, "timer_create", const char *)("handle"));
    STUB(void, "start_string", const char *)("string");
    STUB(void, "stop_string", const char *)("string");
    STUB(void, "stop_current", void)();
    STUB(void, "dynamic_phase_start", const char *, int)("phase", 0);
    STUB(void, "dynamic_phase_stop", const char *, int)("phase", 0);
    STUB(void, "finalize", void)();
}

#define CASE(name) if (strcmp(argv[argc - 1], name) == 0)

int main(int argc, char **argv) {
    BEGIN();
    TAU_START("main");
    for (int i = 0; i < 3; i++) {
        CASE("not-running") TAU_STOP("wrong");
        CASE("overlap") {
            TAU_START("outer");
            TAU_START("inner");
            TAU_STOP("outer");
            TAU_STOP("inner");
        }
        CASE("null-name") timed(NULL);
    }
    CASE("never-stopped") TAU_START("forgotten");
    CASE("deep") descend(10000);
    CASE("threads") short_threads(NULL);
    CASE("forgetful-threads") short_threads(argv);
    CASE("null-handles") null_handles();
    CASE("purge") purge_threads();
    CASE("queries") queries();
    CASE("perfstubs") perfstubs();
    CASE("snapshots") {
        TAU_PROFILE_SNAPSHOT_1L("time step", 4);
        TAU_DB_DUMP_INCR();
        TAU_DB_DUMP();
    }
    timed("later");
    CASE("exit") {
        TAU_PROFILE_EXIT("giving up");
        _exit(3);
    }
    CASE("exit-and-go-on") TAU_PROFILE_EXIT("done");
    END();
    CASE("main-never-stopped") return 0;
    TAU_STOP("main");
    return 0;
}
