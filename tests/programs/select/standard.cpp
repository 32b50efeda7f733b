// Functions that take the standard library's types, and one that is inlined at one of its calls.
#include <array>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

volatile int sink;
#define APART __attribute__((noinline)) void

APART list(const std::vector<double> &) { sink = 1; }
APART table(const std::map<int, int> &) { sink = 2; }
APART table(const std::map<int, int, std::greater<int>> &) { sink = 3; }
APART owner(const std::unique_ptr<int> &) { sink = 4; }
APART point(const std::array<double, 3> &) { sink = 5; }
APART point(const std::array<double, 4> &) { sink = 6; }
APART nested(const std::unordered_map<std::string, std::vector<int>> &) { sink = 7; }
APART any(const std::vector<int> &) { sink = 8; }

void small() { sink = 9; }
void (*volatile pointer)() = small;

int main() {
    list({});
    table(std::map<int, int>());
    table(std::map<int, int, std::greater<int>>());
    owner({});
    point(std::array<double, 3>());
    point(std::array<double, 4>());
    nested({});
    any({});
    small();
    pointer();
}
