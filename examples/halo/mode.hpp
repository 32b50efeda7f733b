// The ways to exchange halos.
#pragma once

#include <array>
#include <string>

enum class Sync { send, pscw, fence, lock };
enum class Transfer { put, get };
enum class Layout { contiguous, strided };
enum class Allocator { mpi, user };

// Each choice's names, in the order of its values.
template <class Choice> inline constexpr std::array<const char *, 0> names{};
template <> inline constexpr std::array names<Sync>{"send", "pscw", "fence", "lock"};
template <> inline constexpr std::array names<Transfer>{"put", "get"};
template <> inline constexpr std::array names<Layout>{"contiguous", "strided"};
template <> inline constexpr std::array names<Allocator>{"mpi", "user"};

template <class Choice> std::string name_of(Choice choice) {
    return names<Choice>.at(static_cast<std::size_t>(choice));
}

struct Mode {
    Sync sync;
    Layout layout;
    // Only for one-sided modes.
    Transfer transfer = Transfer::put;
    Allocator window = Allocator::user;

    bool is_one_sided() const { return sync != Sync::send; }

    // Such as "fence put".
    std::string method() const { return name_of(sync) + (is_one_sided() ? " " + name_of(transfer) : ""); }

    // Such as "strided, mpi window".
    std::string buffers() const {
        return name_of(layout) + (is_one_sided() ? ", " + name_of(window) + " window" : "");
    }

    std::string name() const { return method() + ", " + buffers(); }
};
