#include "memory.hpp"

#include <algorithm>

Memory::Memory(const Mode &mode, std::size_t doubles)
    : is_the_windows(mode.is_one_sided() && mode.window == Allocator::mpi) {
    // Some MPICHs misplace a rank's part unless the parts' sizes are multiples of 16 bytes.
    const auto bytes = static_cast<MPI_Aint>((doubles + doubles % 2) * sizeof(double));
    if (is_the_windows) {
        MPI_Win_allocate(bytes, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &handle);
    } else {
        // An MPI need not support locks on memory that comes from anywhere else.
        MPI_Alloc_mem(bytes, MPI_INFO_NULL, &base);
        if (mode.is_one_sided())
            MPI_Win_create(base, bytes, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &handle);
    }
    // No cell of the array is negative, so a halo that never arrives cannot pass the check.
    std::fill_n(base, doubles, -1.0);
}

Memory::~Memory() {
    if (handle != MPI_WIN_NULL) MPI_Win_free(&handle);
    if (!is_the_windows) MPI_Free_mem(base);
}
