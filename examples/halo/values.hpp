// What the array holds. Every cell has a value of its own at every step, so a halo that is misplaced
// or stale shows.
#pragma once

#include "block.hpp"

class Values {
  public:
    // Fills the block's own cells.
    Values(const Block &block, int size, double *cells);

    // Takes the block's own cells to the next step.
    void update();

    long wrong_halo_cells() const;

  private:
    double expected(Triple cell) const { return static_cast<double>(block.global_index(cell)) + step * volume; }

    const Block &block;
    double *cells;
    double volume;
    int step = 0;
};
