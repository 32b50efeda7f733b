#include "options.hpp"

#include <getopt.h>

#include <charconv>
#include <set>
#include <sstream>

const char *const help = R"(Exchanges the halos of a periodic N x N x N array of doubles, of which each rank has a block, and
checks every cell that arrives.

Usage: halo [OPTIONS]

Sizes:
  --size N         Cells along each side of the array [default: 64]
  --width N        The depth of a halo, in cells [default: 2]
  --piece N        Move a face in sub-blocks of at most N x N cells [default: whole]
  --steps N        Exchanges in each mode [default: 150]
  --warm-up N      Exchanges before those, which the profile leaves out [default: 2]

Modes: each flag takes a list with commas, and by default all its values. Every combination runs,
each with an array of its own, and all of those are in memory at once.
  --sync LIST      send: send and receive; pscw: post, start, complete and wait; fence; lock
  --transfer LIST  put or get; not for send
  --layout LIST    contiguous: packed into buffers; strided: moved in place by a datatype
  --window LIST    mpi: MPI_Win_allocate; user: MPI_Alloc_mem and MPI_Win_create; not for send

  --list           Print the flags of each combination, and run none
  -h, --help       Print help
)";

namespace {

int parse_number(const std::string &flag, const std::string &text, int least, int most) {
    int number = 0;
    const char *end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data(), end, number);
    if (error != std::errc() || rest != end || number < least || number > most)
        throw UsageError(flag + " takes a whole number from " + std::to_string(least) + " to " +
                         std::to_string(most) + ", not '" + text + "'");
    return number;
}

template <class Choice> std::set<Choice> every() {
    std::set<Choice> choices;
    for (std::size_t at = 0; at < names<Choice>.size(); at++) choices.insert(static_cast<Choice>(at));
    return choices;
}

template <class Choice> Choice parse_choice(const std::string &flag, const std::string &word) {
    std::string known;
    for (Choice choice : every<Choice>()) {
        if (name_of(choice) == word) return choice;
        known += (known.empty() ? "" : ", ") + name_of(choice);
    }
    throw UsageError(flag + " takes any of " + known + ", not '" + word + "'");
}

template <class Choice> std::set<Choice> parse_choices(const std::string &flag, const std::string &list) {
    std::set<Choice> choices;
    std::istringstream words(list + ",");
    for (std::string word; std::getline(words, word, ',');) choices.insert(parse_choice<Choice>(flag, word));
    return choices;
}

struct Choices {
    std::set<Sync> syncs = every<Sync>();
    std::set<Transfer> transfers = every<Transfer>();
    std::set<Layout> layouts = every<Layout>();
    std::set<Allocator> windows = every<Allocator>();

    std::vector<Mode> combinations() const {
        std::vector<Mode> modes;
        if (syncs.count(Sync::send))
            for (Layout layout : layouts) modes.push_back({Sync::send, layout});
        for (Sync sync : syncs)
            for (Transfer transfer : transfers)
                for (Layout layout : layouts)
                    for (Allocator window : windows)
                        if (sync != Sync::send) modes.push_back({sync, layout, transfer, window});
        return modes;
    }
};

const option flags[] = {
    {"size", required_argument, nullptr, 'n'},
    {"width", required_argument, nullptr, 'w'},
    {"piece", required_argument, nullptr, 'p'},
    {"steps", required_argument, nullptr, 's'},
    {"warm-up", required_argument, nullptr, 'u'},
    {"sync", required_argument, nullptr, 'S'},
    {"transfer", required_argument, nullptr, 'T'},
    {"layout", required_argument, nullptr, 'L'},
    {"window", required_argument, nullptr, 'W'},
    {"list", no_argument, nullptr, 'l'},
    {"help", no_argument, nullptr, 'h'},
    {},
};

} // namespace

Options parse_options(int argc, char **argv) {
    // Up to these, the cells' values stay whole numbers that a double holds exactly.
    constexpr int max_size = 2048, max_steps = 500'000;
    Options options;
    Choices choices;
    for (int at = optind, code; (code = getopt_long(argc, argv, "+:h", flags, nullptr)) != -1; at = optind) {
        switch (code) {
        case 'n': options.size = parse_number("--size", optarg, 1, max_size); break;
        case 'w': options.width = parse_number("--width", optarg, 1, max_size); break;
        case 'p': options.piece = parse_number("--piece", optarg, 1, max_size); break;
        case 's': options.steps = parse_number("--steps", optarg, 1, max_steps); break;
        case 'u': options.warm_up = parse_number("--warm-up", optarg, 0, max_steps); break;
        case 'S': choices.syncs = parse_choices<Sync>("--sync", optarg); break;
        case 'T': choices.transfers = parse_choices<Transfer>("--transfer", optarg); break;
        case 'L': choices.layouts = parse_choices<Layout>("--layout", optarg); break;
        case 'W': choices.windows = parse_choices<Allocator>("--window", optarg); break;
        case 'l': options.wants_list = true; break;
        case 'h': options.wants_help = true; break;
        case ':': throw UsageError(std::string(argv[at]) + " needs a value");
        default: throw UsageError("unexpected argument '" + std::string(argv[at]) + "'");
        }
    }
    if (optind < argc) throw UsageError("unexpected argument '" + std::string(argv[optind]) + "'");
    options.modes = choices.combinations();
    return options;
}
