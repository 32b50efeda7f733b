#include "exchange.hpp"

#include <TAU.h>

#include <set>

Exchange::Exchange(const Block &block, const Mode &mode)
    : block(block), mode(mode), memory(mode, doubles_of(block, mode.layout)), routes(block, mode.layout) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    std::set<int> distinct;
    for (int face = 0; face < faces; face++) distinct.insert(block.neighbour(face));
    neighbours.assign(distinct.begin(), distinct.end());
    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, static_cast<int>(neighbours.size()), neighbours.data(), &neighbourhood);
    MPI_Group_free(&world);
}

Exchange::~Exchange() { MPI_Group_free(&neighbourhood); }

void Exchange::run() {
    TAU_PROFILE("exchange", "", TAU_USER);
    RANKPROF_ADD_BYTES(block.halo_cells() * sizeof(double));
    if (mode.layout == Layout::contiguous) pack();
    switch (mode.sync) {
    case Sync::send: by_send(); break;
    case Sync::pscw: by_pscw(); break;
    case Sync::fence: by_fence(); break;
    case Sync::lock: by_lock(); break;
    }
    if (mode.layout == Layout::contiguous) unpack();
}

// Rows may be as short as the halo is wide, where a loop beats a call to memcpy.
void Exchange::pack() {
    TAU_PROFILE("pack", "", TAU_USER);
    double *packed = cells() + outbox_of(block);
    for (int face = 0; face < faces; face++)
        for (const Piece &piece : block.pieces(face))
            piece.own.for_each_row([&](Triple first) {
                const double *row = cells() + block.index(first);
                for (int z = 0; z < piece.own.extent[2]; z++) *packed++ = row[z];
            });
}

void Exchange::unpack() {
    TAU_PROFILE("unpack", "", TAU_USER);
    const double *packed = cells() + inbox_of(block);
    for (int face = 0; face < faces; face++)
        for (const Piece &piece : block.pieces(face))
            piece.halo.for_each_row([&](Triple first) {
                double *row = cells() + block.index(first);
                for (int z = 0; z < piece.halo.extent[2]; z++) row[z] = *packed++;
            });
}

// The tag is the face that a message leaves by. A face's pieces match because messages keep their order.
void Exchange::by_send() {
    requests.clear();
    for (const Route &route : routes) {
        const Region &into = route.here.incoming;
        MPI_Irecv(address(into), into.count, into.datatype, route.neighbour, opposite(route.face), MPI_COMM_WORLD,
                  &requests.emplace_back());
    }
    for (const Route &route : routes) {
        const Region &from = route.here.outgoing;
        MPI_Isend(address(from), from.count, from.datatype, route.neighbour, route.face, MPI_COMM_WORLD,
                  &requests.emplace_back());
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

// The post comes first, as a start may wait for its targets' posts.
void Exchange::by_pscw() {
    MPI_Win_post(neighbourhood, mode.transfer == Transfer::get ? MPI_MODE_NOPUT : 0, memory.window());
    MPI_Win_start(neighbourhood, 0, memory.window());
    start_transfers();
    MPI_Win_complete(memory.window());
    MPI_Win_wait(memory.window());
}

void Exchange::by_fence() {
    MPI_Win_fence(MPI_MODE_NOPRECEDE | (mode.transfer == Transfer::get ? MPI_MODE_NOPUT : 0), memory.window());
    start_transfers();
    MPI_Win_fence(MPI_MODE_NOSUCCEED, memory.window());
}

// A lock tells its target nothing, so barriers say when the cells are ready and when they have arrived.
void Exchange::by_lock() {
    sync_own_window();
    MPI_Barrier(MPI_COMM_WORLD);
    for (int neighbour : neighbours) MPI_Win_lock(MPI_LOCK_SHARED, neighbour, 0, memory.window());
    start_transfers();
    for (int neighbour : neighbours) MPI_Win_unlock(neighbour, memory.window());
    MPI_Barrier(MPI_COMM_WORLD);
    sync_own_window();
}

// Reconciles this rank's loads and stores with the window's public copy. MPI allows that only in an epoch.
void Exchange::sync_own_window() {
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, memory.window());
    MPI_Win_sync(memory.window());
    MPI_Win_unlock(rank, memory.window());
}

// No two transfers write to the same cell, and none writes to a cell that another reads.
void Exchange::start_transfers() {
    for (const Route &route : routes) {
        if (mode.transfer == Transfer::put) {
            const Region &from = route.here.outgoing, &into = route.there.incoming;
            MPI_Put(address(from), from.count, from.datatype, route.neighbour, into.offset, into.count,
                    into.datatype, memory.window());
        } else {
            const Region &from = route.there.outgoing, &into = route.here.incoming;
            MPI_Get(address(into), into.count, into.datatype, route.neighbour, from.offset, from.count,
                    from.datatype, memory.window());
        }
    }
}
