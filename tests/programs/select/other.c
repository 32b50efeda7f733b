/* Static functions whose names sort.c has too. */
extern volatile int sink;

__attribute__((noinline)) static int helper(int n, int scale) { sink = -n; return n / scale; }
__attribute__((noinline)) static int shared_name(int n, int scale) { sink = n; return n % scale; }
__attribute__((noinline)) int other(int n) { return helper(n, 7) + shared_name(n, 5); }
