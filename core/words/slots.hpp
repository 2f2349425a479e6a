// The index of a token table: open addressing, which many threads can search and fill at once.
#pragma once

#include "base/buffer.hpp"

namespace lexarray {

// A slot packs a token's hash above its id plus 1, and is 0 when empty. The hash's top bits select the home slot.
class Slots {
public:
    static uint64_t slot(uint32_t hash, uint32_t id) { return uint64_t(hash) << 32 | (id + 1); }
    static uint32_t id_in(uint64_t slot) { return uint32_t(slot) - 1; }
    static uint32_t hash_in(uint64_t slot) { return uint32_t(slot >> 32); }

    size_t size() const { return slots_.size(); }
    const uint64_t* data() const { return slots_.data(); }
    unsigned shift() const { return shift_; }
    size_t home(uint32_t hash) const { return hash >> shift_; }
    size_t after(size_t at) const { return (at + 1) & (size() - 1); }

    uint64_t operator[](size_t at) const { return as_atomic(slots_[at]).load(std::memory_order_acquire); }
    void set(size_t at, uint64_t slot) { slots_[at] = slot; }
    // Fills an empty slot, unless another thread has just done so.
    bool take(size_t at, uint64_t slot) {
        uint64_t empty = 0;
        return as_atomic(slots_[at]).compare_exchange_strong(empty, slot, std::memory_order_acq_rel);
    }

    // The number of tokens that fit. Small tables stay emptier, since a collision costs more than their memory.
    static size_t capacity(size_t size) {
        return size < size_t{1} << 17 ? size / 8 : size < size_t{1} << 21 ? size / 2 : size / 8 * 5;
    }

    // in_parts(part) must run part(0 ... parts - 1), on any threads. Nothing else may use the slots meanwhile.
    template <class InParts>
    void reserve(size_t tokens, size_t parts, InParts in_parts) {
        size_t wanted = size();
        while (capacity(wanted) < tokens) wanted *= 2;
        if (wanted == size()) return;
        Buffer<uint64_t> grown(wanted);
        const size_t factor = wanted / size();
        const auto shift = unsigned(32 - std::countr_zero(wanted));
        // Entries between two empty slots stay between those slots' scaled positions, so the parts never overlap.
        const auto part_start = [&](size_t part) {
            size_t at = size() * part / parts;
            while (slots_[at & (size() - 1)] != 0) ++at;
            return at;
        };
        const auto move = [&](const uint64_t* from, size_t count) {
            const auto is_used = [=](size_t at) { return from[at] != 0; };
            for_each_where(count, is_used, [&](size_t at) {
                size_t to = hash_in(from[at]) >> shift;
                while (grown[to] != 0) to = (to + 1) & (wanted - 1);
                grown[to] = from[at];
            });
        };
        in_parts([&](size_t part) {
            const size_t begin = part_start(part), end = part_start(part + 1);
            // The last part wraps around the end.
            const std::pair<size_t, size_t> runs[] = {
                {std::min(begin, size()), std::min(end, size())},
                {std::max(begin, size()) - size(), std::max(end, size()) - size()}};
            for (const auto& [first, last] : runs)
                std::fill(grown.data() + first * factor, grown.data() + last * factor, 0);
            for (const auto& [first, last] : runs) move(slots_.data() + first, last - first);
        });
        slots_ = std::move(grown);
        shift_ = shift;
    }

private:
    Buffer<uint64_t> slots_{16, 0};
    unsigned shift_ = 28;
};

}  // namespace lexarray
