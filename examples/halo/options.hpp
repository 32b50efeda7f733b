// The command line.
#pragma once

#include <stdexcept>
#include <vector>

#include "mode.hpp"

// The flags ask for what cannot be done. Every rank throws it, or none.
struct UsageError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Options {
    int size = 64;
    int width = 2;
    int piece = 0; // 0 stands for a whole face.
    int steps = 150;
    int warm_up = 2;
    std::vector<Mode> modes;
    bool wants_help = false;
    bool wants_list = false;
};

extern const char *const help;

Options parse_options(int argc, char **argv);
