/* Calls the hooks as Cray's and IBM's compilers do. */
#include "common.h"

void __pat_tp_func_entry(void *, void *), __pat_tp_func_return(void *, void *);
void __func_trace_enter(const char *, const char *, int, void **), __func_trace_exit(const char *, const char *, int, void **);

KEPT void as_xl(void) {
    static void *word;
    __func_trace_enter(__func__, __FILE__, __LINE__, &word);
    __func_trace_exit(__func__, __FILE__, __LINE__, &word);
}

KEPT void as_cray(void) {
    __pat_tp_func_entry((void *)as_cray, NULL);
    as_xl(), as_xl();
    __pat_tp_func_return((void *)as_cray, NULL);
}

int main(void) { return as_cray(), 0; }
