// Where each piece lies in the memory of its two ranks.
//
// That memory holds the block with its halo. In the contiguous layout an outbox and an inbox
// follow, with the pieces packed end to end.
#pragma once

#include <mpi.h>

#include <map>
#include <utility>
#include <vector>

#include "block.hpp"

inline std::size_t outbox_of(const Block &block) { return block.with_halo().cells(); }
inline std::size_t inbox_of(const Block &block) { return outbox_of(block) + block.halo_cells(); }

inline std::size_t doubles_of(const Block &block, Layout layout) {
    return layout == Layout::contiguous ? inbox_of(block) + block.halo_cells() : outbox_of(block);
}

// Cells as MPI takes them. The offset is in doubles.
struct Region {
    MPI_Aint offset;
    int count;
    MPI_Datatype datatype;
};

// What one rank has of a piece.
struct End {
    Region outgoing, incoming;
};

struct Route {
    int face, neighbour;
    End here, there;
};

// The routes of all of a block's pieces. It owns their datatypes.
class Routes {
  public:
    Routes(const Block &block, Layout layout);
    ~Routes();
    Routes(const Routes &) = delete;
    Routes &operator=(const Routes &) = delete;

    auto begin() const { return routes.begin(); }
    auto end() const { return routes.end(); }

  private:
    End end_of(const Block &block, const Piece &piece, Layout layout);
    Region strided(const Block &block, const Box &box);

    std::vector<Route> routes;
    // By the extents of the array and of the box in it.
    std::map<std::pair<Triple, Triple>, MPI_Datatype> datatypes;
};
