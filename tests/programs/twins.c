/* Two functions with the same code, which gcc would fold into one. */
volatile int sink;

static __attribute__((noinline)) void flux_x(int n) { sink += n; }
static __attribute__((noinline)) void flux_y(int n) { sink += n; }

int main(void) {
    flux_x(sink);
    flux_y(sink);
    flux_y(sink);
    return 0;
}
