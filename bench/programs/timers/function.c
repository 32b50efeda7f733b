/* Calls a small function. It is built twice: instrumented, and plainly with -Dsubject=baseline. */
static volatile double total;

__attribute__((noinline)) static double small(double value) { return total = value + 1; }

void subject(int repetitions) {
    while (repetitions--) small(repetitions);
}
