// Overloads, templates, methods and typedefs, which select files spell in many ways.
#include <cstddef>
#include <string>
#include <vector>

#define APART __attribute__((noinline))

volatile long sink;
typedef double Real_t;

APART void initialize(double **, int rows, int) { sink = rows; }
APART void initialize(int **, int, int columns) { sink = columns; }
template <class T> APART void compute_interchange(T **, T **, T **, int, int, int) { sink = sizeof(T); }
template void compute_interchange(int **, int **, int **, int, int, int);
template void compute_interchange(double **, double **, double **, int, int, int);

namespace mesh {
struct Cell {};
struct Domain {
    APART Domain() { sink = 1; }
    APART Real_t at(std::size_t n) { return sink = n; }
    APART Real_t at(std::size_t n) const { return sink = n + 1; }
    APART int operator()(int n) { return sink = n + 2; }
    APART bool operator<(const Domain &) const { return sink > 3; }
};
APART void volume(const Real_t *, const Domain &, const unsigned n) { sink = n + 4; }
APART void volume(const Cell *, const Domain &, const unsigned n) { sink = n + 5; }
} // namespace mesh

APART std::string label(const std::string &name, const std::vector<int> &) { return name; }
namespace {
APART void hidden() { sink = 6; }
} // namespace

int main(int argc, char **) {
    mesh::Domain domain;
    initialize(static_cast<double **>(nullptr), argc, argc);
    initialize(static_cast<int **>(nullptr), argc, argc);
    compute_interchange<int>(nullptr, nullptr, nullptr, argc, argc, argc);
    compute_interchange<double>(nullptr, nullptr, nullptr, argc, argc, argc);
    sink = domain.at(argc) + static_cast<const mesh::Domain &>(domain).at(argc);
    sink = domain(argc) + (domain < domain) + label("a", {}).size();
    hidden();
    [](int n) APART { sink = n + 7; }(argc);
    return 0;
}
