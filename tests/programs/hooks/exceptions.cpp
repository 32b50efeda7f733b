// Exceptions, templates and OpenMP.
#include <istream>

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

KEPT void ends_in_a_throwing_library(std::istream &closed) { closed.exceptions(std::ios::badbit); }

KEPT void ends_in_a_region() {
#pragma omp parallel for num_threads(3) schedule(static)
    for (int index = 0; index < 30; index++) leaf(index);
}
}  // namespace solver

int main() {
    solver::recover();
    solver::ends_in_a_region();
    try {
        std::istream without_buffer(nullptr);
        solver::ends_in_a_throwing_library(without_buffer);
        return 1;
    } catch (const std::ios::failure &) {
    }
    return 0;
}
