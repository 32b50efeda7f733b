/* What the benchmark programs share: the floor, and medians of interleaved rounds. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if defined(__x86_64__)
#include <x86intrin.h>
static inline unsigned long long read_counter(void) { return __rdtsc(); }
#else
static inline unsigned long long read_counter(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_nsec;
}
#endif

static inline double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

/* Nanoseconds for two bare reads of the CPU's counter. */
static inline double measure_floor(void) {
    enum { PAIRS = 20000 };
    static volatile unsigned long long sink;
    unsigned long long sum = 0;
    double start = nanoseconds();
    for (int pair = 0; pair < PAIRS; pair++) {
        unsigned long long first = read_counter();
        sum += read_counter() - first;
    }
    sink += sum;
    return (nanoseconds() - start) / PAIRS;
}

static inline int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median(double *values, int count) {
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

/* A preloaded Caliper stays idle until the program starts it. */
static inline void wake_caliper(void) {
    void (*start)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, "cali_init");
    if (start) start();
}

/* Not from getrusage, which keeps the peak of the launcher that this process was forked from. */
static inline long peak_kilobytes(void) {
    char line[256];
    long peak = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &peak);
    fclose(status);
    return peak;
}
