// A rank's doubles, and for one-sided modes the window onto them.
#pragma once

#include <mpi.h>

#include <cstddef>

#include "mode.hpp"

// Collective: throws UsageError if the ranks of some host together want more doubles than it can hold.
void ensure_memory(std::size_t doubles);

// Making and destroying one are collective.
class Memory {
  public:
    Memory(const Mode &mode, std::size_t doubles);
    ~Memory();
    Memory(const Memory &) = delete;
    Memory &operator=(const Memory &) = delete;

    double *data() const { return base; }
    MPI_Win window() const { return handle; }

  private:
    double *base = nullptr;
    MPI_Win handle = MPI_WIN_NULL;
    bool is_the_windows;
};
