#include "values.hpp"

#include <TAU.h>

Values::Values(const Block &block, int size, double *cells)
    : block(block), cells(cells), volume(1.0 * size * size * size) {
    const Box own = block.own();
    own.for_each_row([&](Triple first) {
        double *row = cells + block.index(first);
        const double value = expected(first);
        for (int z = 0; z < own.extent[2]; z++) row[z] = value + z;
    });
}

void Values::update() {
    TAU_PROFILE("update", "", TAU_USER);
    const Box own = block.own();
    const double change = volume;
    own.for_each_row([&](Triple first) {
        double *row = cells + block.index(first);
        for (int z = 0; z < own.extent[2]; z++) row[z] += change;
    });
    step++;
}

long Values::wrong_halo_cells() const {
    TAU_PROFILE("check", "", TAU_USER);
    long wrong = 0;
    for (int face = 0; face < faces; face++)
        for (const Piece &piece : block.pieces(face))
            // A row comes from one block, so it never wraps round.
            piece.halo.for_each_row([&](Triple first) {
                const double *row = cells + block.index(first);
                const double value = expected(first);
                for (int z = 0; z < piece.halo.extent[2]; z++) wrong += row[z] != value + z;
            });
    return wrong;
}
