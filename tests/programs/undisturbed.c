/* Prints what a profiler could disturb. The output must be the same with and without one. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "expect.h"

#if MPI_VERSION < 4
int MPI_Send_c(const void *, MPI_Count, MPI_Datatype, int, int, MPI_Comm);
#endif
#pragma weak MPI_Send_c

static int copies, value;
static jmp_buf recovery;

static int on_copy(MPI_Comm comm, int key, void *state, void *in, void *out, int *flag) {
    (void)comm, (void)key, (void)state, (void)in, (void)out;
    return copies++, *flag = 0;
}

/* Libraries clean up from here, and their calls belong in the profile. */
static int on_finalize(MPI_Comm comm, int key, void *attribute, void *state) {
    (void)comm, (void)key, (void)attribute, (void)state;
    return MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
}

static void jump_out(MPI_Comm *comm, int *code, ...) {
    (void)comm, (void)code;
    longjmp(recovery, 1);
}

static void set_errno(void *in, void *out, int *count, MPI_Datatype *type) {
    (void)in, (void)out, (void)count, (void)type;
    printf("errno on the way in %d\n", errno);
    errno = EDOM;
}

static void errors(void) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    int class;
    MPI_Error_class(MPI_Send(&value, 1, MPI_INT, 99, 0, comm), &class);
    printf("bad rank %d\n", class == MPI_ERR_RANK);
    MPI_Error_class(MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, comm), &class);
    printf("bad type %d\n", class == MPI_ERR_TYPE);

    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    if (!setjmp(recovery)) MPI_Comm_call_errhandler(comm, MPI_ERR_OTHER);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The child's calls are its own, and it leaves no profile. */
static void child(void) {
    fflush(stdout);
    if (fork() == 0) {
        for (int call = 0; call < 100; call++) MPI_Reduce_local(&value, &copies, 1, MPI_INT, MPI_SUM);
        exit(7);
    }
    int status;
    wait(&status);
    printf("child %d, shell %d\n", WEXITSTATUS(status), WEXITSTATUS(system("exit 5")));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    errors();
    MPI_Comm_create_keyval(on_copy, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
    printf("large counts %d\n", MPI_Send_c != NULL);

    MPI_Op op;
    MPI_Op_create(set_errno, 1, &op);
    int other = 0;
    errno = ERANGE;
    MPI_Reduce_local(&value, &other, 1, MPI_INT, op);
    printf("errno on the way out %d\n", errno);
    child();

    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    MPI_Sendrecv(&value, 1, MPI_INT, 0, 0, &other, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Finalize();
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    printf("invalid %d, traps %d, copies %d, blocked %d\n", fetestexcept(FE_INVALID | FE_DIVBYZERO), fegetexcept(), copies, sigismember(&blocked, SIGPIPE));
    return 0;
}
