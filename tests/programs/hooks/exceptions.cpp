// Exceptions, templates and OpenMP.
#include "common.h"

namespace solver {
struct Guard {
    KEPT ~Guard() { sink++; }
};

template <typename T> KEPT void fail(T code) {
    if (sink >= 0) throw code;
}

KEPT void attempt() {
    Guard guard;
    fail(7);
    sink++;
}

KEPT void leaf(int) { sink = 0; }

KEPT void recover() {
    try {
        attempt();
    } catch (int) {
        usleep(100000);
    }
    leaf(0);
    sink++;
}
}  // namespace solver

int main() {
    solver::recover();
#pragma omp parallel for num_threads(3) schedule(static)
    for (int index = 0; index < 30; index++) solver::leaf(index);
    return 0;
}
