#include "block.hpp"

#include <mpi.h>

#include <algorithm>
#include <climits>

Block::Block(const Options &options, int rank, int ranks) : options(options), ranks(ranks) {
    MPI_Dims_create(ranks, 3, grid.data());
    check_sizes();
    position = {rank / (grid[1] * grid[2]), rank / grid[2] % grid[1], rank % grid[2]};
    for (int axis = 0; axis < 3; axis++) {
        corner[axis] = options.size * position[axis] / grid[axis];
        extent[axis] = options.size * (position[axis] + 1) / grid[axis] - corner[axis];
        padded[axis] = extent[axis] + 2 * options.width;
    }
    for (int face = 0; face < faces; face++) cut_face(face);
}

void Block::check_sizes() const {
    using std::to_string;
    // The first axis has the most ranks, and the last the fewest.
    if (options.size / grid[0] < options.width)
        throw UsageError("--size " + to_string(options.size) + " is too small for " + to_string(grid[0]) +
                         " blocks along a side, each as thick as --width " + to_string(options.width) +
                         ": it must be at least " + to_string(1L * grid[0] * options.width));
    const long longest = (options.size + grid[2] - 1) / grid[2];
    const long side = options.piece ? std::min<long>(options.piece, longest) : longest;
    if (side * side * options.width > INT_MAX)
        throw UsageError("a face has more cells than MPI can count: divide it with --piece");
}

void Block::cut_face(int face) {
    const int axis = face / 2, across = (axis + 1) % 3, along = (axis + 2) % 3;
    const int width = options.width, side = options.piece ? options.piece : options.size;
    const bool is_high = face % 2;
    for (int a = 0; a < extent[across]; a += side)
        for (int b = 0; b < extent[along]; b += side) {
            Box cells;
            cells.start[axis] = is_high ? extent[axis] : width;
            cells.start[across] = width + a;
            cells.start[along] = width + b;
            cells.extent[axis] = width;
            cells.extent[across] = std::min(side, extent[across] - a);
            cells.extent[along] = std::min(side, extent[along] - b);
            Box beyond = cells;
            beyond.start[axis] += is_high ? width : -width;
            pieces_by_face[face].push_back({cells, beyond, packed_cells});
            packed_cells += cells.cells();
        }
}

int Block::neighbour(int face) const {
    const int axis = face / 2;
    Triple there = position;
    there[axis] = (there[axis] + grid[axis] + (face % 2 ? 1 : -1)) % grid[axis];
    return (there[0] * grid[1] + there[1]) * grid[2] + there[2];
}

std::size_t Block::global_index(Triple cell) const {
    std::size_t at = 0;
    for (int axis = 0; axis < 3; axis++)
        at = at * options.size + (corner[axis] + cell[axis] - options.width + options.size) % options.size;
    return at;
}
