#include "route.hpp"

Routes::Routes(const Block &block, Layout layout) {
    for (int face = 0; face < faces; face++) {
        const Block theirs = block.neighbours_block(face);
        const auto &pieces = block.pieces(face), &their_pieces = theirs.pieces(opposite(face));
        for (std::size_t at = 0; at < pieces.size(); at++)
            routes.push_back({face, block.neighbour(face), end_of(block, pieces[at], layout),
                              end_of(theirs, their_pieces[at], layout)});
    }
}

Routes::~Routes() {
    for (auto &entry : datatypes) MPI_Type_free(&entry.second);
}

End Routes::end_of(const Block &block, const Piece &piece, Layout layout) {
    if (layout == Layout::strided) return {strided(block, piece.own), strided(block, piece.halo)};
    const auto packed = [&](std::size_t box) {
        return Region{static_cast<MPI_Aint>(box + piece.packed_at), static_cast<int>(piece.own.cells()), MPI_DOUBLE};
    };
    return {packed(outbox_of(block)), packed(inbox_of(block))};
}

Region Routes::strided(const Block &block, const Box &box) {
    const Triple all = block.with_halo().extent;
    const auto [entry, is_new] = datatypes.try_emplace({all, box.extent});
    MPI_Datatype &datatype = entry->second;
    if (is_new) {
        MPI_Datatype plane;
        MPI_Type_vector(box.extent[1], box.extent[2], all[2], MPI_DOUBLE, &plane);
        MPI_Type_create_hvector(box.extent[0], 1, MPI_Aint{sizeof(double)} * all[1] * all[2], plane, &datatype);
        MPI_Type_commit(&datatype);
        MPI_Type_free(&plane);
    }
    return {static_cast<MPI_Aint>(block.index(box.start)), 1, datatype};
}
