// How the array is divided among the ranks, and a block's faces into pieces.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "options.hpp"

// The last axis is the one along which cells are adjacent in memory.
using Triple = std::array<int, 3>;

struct Box {
    Triple start{}, extent{};

    std::size_t cells() const { return std::size_t{1} * extent[0] * extent[1] * extent[2]; }

    // Calls visit(cell) with the first cell of each row.
    template <class Visit> void for_each_row(Visit visit) const {
        for (int x = start[0]; x < start[0] + extent[0]; x++)
            for (int y = start[1]; y < start[1] + extent[1]; y++) visit(Triple{x, y, start[2]});
    }
};

// A sub-block of a face: the rank's own cells, and the halo's cells beyond them.
struct Piece {
    Box own, halo;
    std::size_t packed_at = 0; // Its place when all of the block's pieces are laid end to end.
};

// Face 2a is the low end of axis a, and face 2a + 1 the high end.
constexpr int faces = 6;
constexpr int opposite(int face) { return face ^ 1; }

// One rank's part of the array. Its cells are counted from the corner of its halo.
class Block {
  public:
    // Throws UsageError if the array cannot be divided.
    Block(const Options &options, int rank, int ranks);

    int neighbour(int face) const;
    Block neighbours_block(int face) const { return Block(options, neighbour(face), ranks); }

    Box own() const { return {{options.width, options.width, options.width}, extent}; }
    Box with_halo() const { return {{}, padded}; }
    std::size_t index(Triple cell) const { return (std::size_t{1} * cell[0] * padded[1] + cell[1]) * padded[2] + cell[2]; }
    // A cell's place in the whole array. That of a halo's cell is its original's.
    std::size_t global_index(Triple cell) const;

    // Opposite faces of neighbours have the same pieces, in the same order.
    const std::vector<Piece> &pieces(int face) const { return pieces_by_face[face]; }
    std::size_t halo_cells() const { return packed_cells; }

  private:
    void check_sizes() const;
    void cut_face(int face);

    const Options &options;
    int ranks;
    Triple grid{}, position{}, corner{}, extent{}, padded{};
    std::array<std::vector<Piece>, faces> pieces_by_face;
    std::size_t packed_cells = 0;
};
