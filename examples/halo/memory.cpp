#include "memory.hpp"

#include <unistd.h>

#include <algorithm>

#include "options.hpp"

void ensure_memory(std::size_t doubles) {
    double share = 1.0 * doubles * sizeof(double) / sysconf(_SC_PHYS_PAGES) / sysconf(_SC_PAGESIZE);
    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Allreduce(MPI_IN_PLACE, &share, 1, MPI_DOUBLE, MPI_SUM, host);
    MPI_Comm_free(&host);
    MPI_Allreduce(MPI_IN_PLACE, &share, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (share > 1) throw UsageError("this needs more than the memory of a host: lower --size, or run fewer modes");
}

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
