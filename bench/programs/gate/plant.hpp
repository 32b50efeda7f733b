#include <cstdlib>
#include <string>

// The same as plant.rs.
static int planted(int units) {
    static const char *const variable = std::getenv("PLANT");
    static const std::string plant = variable ? variable : "";
    static long calls = 0;
    if (plant == "even") return units / 10;
    return plant == "tail" && calls++ % 10 == 0 ? units : 0;
}
