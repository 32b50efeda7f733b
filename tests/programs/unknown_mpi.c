/* A serial stand-in for MPI, as some codes ship, and a program that uses it. */
#ifdef LIBRARY
int MPI_Init(int *argc, char ***argv) { return (void)argc, (void)argv, 0; }
int MPI_Bcast(void *buffer, int count, int type, int root, int comm) { return (void)buffer, count + type + root + comm - 10; }
int MPI_Finalize(void) { return 0; }
#else
int MPI_Init(int *, char ***), MPI_Bcast(void *, int, int, int, int), MPI_Finalize(void);
int main(void) { return MPI_Init(0, 0) || MPI_Bcast(0, 1, 2, 3, 4) || MPI_Finalize(); }
#endif
