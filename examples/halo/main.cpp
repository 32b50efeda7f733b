// Exchanges the halos of a three-dimensional array in each of the ways that MPI offers.
#include <TAU.h>
#include <mpi.h>

#include <cstdio>
#include <list>

#include "exchange.hpp"
#include "options.hpp"
#include "values.hpp"

namespace {

// One mode, with an array of its own.
class Trial {
  public:
    Trial(const Block &block, int size, const Mode &mode)
        : name(mode.name()), exchange(block, mode), values(block, size, exchange.cells()) {}

    void take_steps(int steps) {
        for (int step = 0; step < steps; step++) {
            values.update();
            synchronize();
            exchange.run();
            wrong_cells += values.wrong_halo_cells();
        }
    }

    // Collective: says whether every halo was right on every rank.
    bool report(int rank) const {
        long wrong = 0;
        MPI_Allreduce(&wrong_cells, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        if (rank == 0 && wrong) std::printf("%s: WRONG in %ld cells\n", name.c_str(), wrong);
        if (rank == 0 && !wrong) std::printf("%s: correct\n", name.c_str());
        return !wrong;
    }

    const std::string name;

  private:
    // Keeps the wait for a slower rank's update out of the exchange's time.
    static void synchronize() {
        TAU_PROFILE("synchronize", "", TAU_USER);
        MPI_Barrier(MPI_COMM_WORLD);
    }

    Exchange exchange;
    Values values;
    long wrong_cells = 0;
};

bool run(const Options &options, int rank, int ranks) {
    const Block block(options, rank, ranks);
    std::size_t doubles = 0;
    for (const Mode &mode : options.modes) doubles += doubles_of(block, mode.layout);
    ensure_memory(doubles);

    // The end of a warm-up forgets all that came before, so every mode has its own first.
    std::list<Trial> trials;
    RANKPROF_BEGIN_WARM_UP();
    for (const Mode &mode : options.modes) trials.emplace_back(block, options.size, mode).take_steps(options.warm_up);
    RANKPROF_END_WARM_UP();

    const bool is_single = options.modes.size() == 1;
    TAU_METADATA("method", is_single ? options.modes[0].method() : "several");
    TAU_METADATA("buffers", is_single ? options.modes[0].buffers() : "several");
    TAU_METADATA("size", std::to_string(options.size));
    bool is_correct = true;
    for (Trial &trial : trials) {
        TAU_START(trial.name);
        trial.take_steps(options.steps);
        TAU_STOP(trial.name);
        is_correct &= trial.report(rank);
    }
    return is_correct;
}

void print_flags(const Mode &mode) {
    std::printf("--sync %s --layout %s", name_of(mode.sync).c_str(), name_of(mode.layout).c_str());
    if (mode.is_one_sided())
        std::printf(" --transfer %s --window %s", name_of(mode.transfer).c_str(), name_of(mode.window).c_str());
    std::puts("");
}

// Gives the exit status.
int halo(int argc, char **argv, int rank, int ranks) try {
    const Options options = parse_options(argc, argv);
    if (options.wants_help) {
        if (rank == 0) std::fputs(help, stdout);
    } else if (options.wants_list) {
        for (const Mode &mode : options.modes)
            if (rank == 0) print_flags(mode);
    } else if (!run(options, rank, ranks)) {
        return 1;
    }
    return 0;
} catch (const UsageError &error) {
    if (rank == 0) std::fprintf(stderr, "error: %s\n\nFor more information, try '--help'.\n", error.what());
    return 2;
}

} // namespace

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int status = halo(argc, argv, rank, ranks);
    MPI_Finalize();
    return status;
}
