/* Calls gcc's hooks with a pattern in every register, cold and warm, and checks that it survives. */
#include <stdint.h>

#include "common.h"

struct registers {
    uint64_t general[9];
    long double x87;
    uint8_t vector[16][64] __attribute__((aligned(64)));
} before, after;

#define EACH_GENERAL(step) step(rax, 0) step(rcx, 1) step(rdx, 2) step(rsi, 3) step(rdi, 4) step(r8, 5) step(r9, 6) step(r10, 7) step(r11, 8)
#define LOAD(name, index) "mov before + 8 * " #index "(%rip), %" #name "\n"
#define STORE(name, index) "mov %" #name ", after + 8 * " #index "(%rip)\n"
#define EACH_VECTOR(line) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" line "\n.endr\n"
#define PROBE(name, move, vector)                                                     \
    void name(void);                                                                  \
    __asm__(".text\n.type " #name ", @function\n" #name ":\n" EACH_GENERAL(LOAD)       \
            EACH_VECTOR(move " before + 128 + 64 * \\n(%rip), %" vector "\\n")        \
            "fldt before + 80(%rip)\n call __fentry__\n call __return__\n"            \
            "fstpt after + 80(%rip)\n" EACH_GENERAL(STORE)                            \
            EACH_VECTOR(move " %" vector "\\n, after + 128 + 64 * \\n(%rip)")         \
            "ret\n.size " #name ", . - " #name)
PROBE(probe_sse, "movaps", "xmm");
PROBE(probe_avx, "vmovaps", "ymm");
PROBE(probe_avx512, "vmovaps", "zmm");

int main(void) {
    int width = __builtin_cpu_supports("avx512f") ? 64 : __builtin_cpu_supports("avx") ? 32 : 16;
    for (int call = 0; call < 3000; call++) {
        memset(&before, 0, sizeof before), memset(&after, 0, sizeof after);
        before.x87 = call / 3.0L;
        for (int index = 0; index < 9; index++) before.general[index] = (uint64_t)random() << 32 | random();
        for (int index = 0; index < 16 * width; index++) before.vector[index / width][index % width] = random();
        (width == 64 ? probe_avx512 : width == 32 ? probe_avx : probe_sse)();
        if (memcmp(before.general, after.general, sizeof after.general) || before.x87 != after.x87 ||
            memcmp(before.vector, after.vector, sizeof after.vector))
            return printf("call %d changed a register\n", call), 1;
    }
    return 0;
}
