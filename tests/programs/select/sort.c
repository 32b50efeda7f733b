/* With other.c: C functions that select files name, and that optimisers clone. */
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

volatile int sink;
int other(int n);

APART void interchange(int *a, int *b) { int kept = *a; *a = *b; *b = kept; }
APART void sort_5elements(int *values) { interchange(values, values + 4); sink = 5; }
APART void quicksort(int *values, int low, int high) { sort_5elements(values); sink = high - low; }
APART void select_(void) { sink = 6; }
APART void ga_get_(void) { sink = 7; }
APART void task_list(void) { sink = 8; }
APART static int helper(int n, int scale) { sink = n; return n * scale; }
APART int shared_name(int n, int unused) { (void)unused; sink = n; return n + 9; }
int inlined(int n) { return n + 1; }

int guarded(int n) {
    if (__builtin_expect(n < 1000, 1)) return n;
    for (int i = 0; i < n; i++) {
        printf("%d %d\n", i, sink);
        printf("%d %d %d\n", i, sink, n);
        printf("%d %d %d %d\n", i, sink, n, sink);
        if (sink == 77) abort();
    }
    return sink;
}

int main(int argc, char **argv) {
    int values[5] = {5, 2, 3, 4, 1};
    int (*volatile say)(const char *) = puts;
    if (!argv) say("no arguments");
    quicksort(values, 0, 4);
    select_();
    ga_get_();
    task_list();
    sink = helper(argc, 3) + other(argc) + inlined(argc) + shared_name(argc, 0);
    sink = guarded(argc) + guarded(argc + 1);
    printf("first %d\n", values[0]);
    return 0;
}
