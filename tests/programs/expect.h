/* Lets a program state, as it goes, what its profile must hold. */
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition), _exit(70)))

static inline int world_rank(void) {
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

/* Into a file for each rank, since launchers cut and mix the ranks' output. */
static inline void expect(const char *format, ...) {
    static FILE *file;
    if (!file) {
        char name[32];
        snprintf(name, sizeof name, "expected.%d", world_rank());
        file = fopen(name, "w");
    }
    va_list values;
    va_start(values, format);
    vfprintf(file, format, values);
    va_end(values);
}

/* A call with no message. */
#define CALL(function, ...) (expect("call %s -\n", #function), CHECK(function(__VA_ARGS__) == MPI_SUCCESS))
/* A call whose message has this size, or none where that is negative. */
#define SIZED(bytes, function, ...)                                                       \
    ((bytes) < 0 ? expect("call %s -\n", #function) : expect("call %s %ld\n", #function, (long)(bytes)), \
     CHECK(function(__VA_ARGS__) == MPI_SUCCESS))
/* A call that sends to this world rank. */
#define SEND(receiver, bytes, function, ...) \
    (expect("sent %d %ld\n", receiver, (long)(bytes)), SIZED(bytes, function, __VA_ARGS__))
