// The exchange of halos in one mode.
#pragma once

#include <mpi.h>

#include <vector>

#include "block.hpp"
#include "memory.hpp"
#include "route.hpp"

// Making, running and destroying one are collective.
class Exchange {
  public:
    Exchange(const Block &block, const Mode &mode);
    ~Exchange();

    // The block with its halo. No other rank touches it outside run().
    double *cells() const { return memory.data(); }

    // Fills the halo from the neighbours.
    void run();

  private:
    void pack();
    void unpack();
    void by_send();
    void by_pscw();
    void by_fence();
    void by_lock();
    void start_transfers();
    void sync_own_window();
    double *address(const Region &region) const { return memory.data() + region.offset; }

    const Block &block;
    Mode mode;
    Memory memory;
    Routes routes;
    int rank = 0;
    // Each once, though one rank may lie beyond several faces.
    std::vector<int> neighbours;
    MPI_Group neighbourhood = MPI_GROUP_NULL;
    std::vector<MPI_Request> requests;
};
