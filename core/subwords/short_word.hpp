// The state of a short word during BPE.
#pragma once

#include "base/ragged.hpp"
#include "subwords/merge_table.hpp"

namespace lexarray::subwords {

// A word that is merged one step at a time, so that several words can be interleaved to hide their cache misses.
// Symbols never move, and a sentinel stands at each end, so that few branches depend on the characters.
class ShortWord {
public:
    static constexpr size_t max_symbols = 48;

    void start(std::span<const uint32_t> symbols, const MergeTable& table) {
        size_ = symbols.size();
        alive_ = (uint64_t{4} << size_) - 1;
        symbols_[0] = symbols_[size_ + 1] = no_id;
        std::ranges::copy(symbols, symbols_ + 1);
        for (size_t at = 1; at < size_; ++at)
            merges_[at] = table.find(symbols_[at], symbols_[at + 1]) | uint64_t(at) << 32;
        changed_[0] = changed_[1] = {};
    }

    // Returns whether there was a pair to merge.
    bool step(const MergeTable& table) {
        for (const auto& [at, lookup] : changed_) merges_[at] = table.finish(lookup) | uint64_t(at) << 32;
        uint64_t best = MergeTable::none;
        for (size_t at = 1; at < size_; ++at) best = std::min(best, merges_[at]);
        if (best == MergeTable::none) return false;
        const size_t at = best >> 32 & 63, removed = after(at);
        symbols_[at] = uint32_t(best);
        merges_[removed] = MergeTable::none;
        alive_ ^= uint64_t{1} << removed;
        changed_[0] = {at, table.begin(symbols_[at], symbols_[after(at)])};
        changed_[1] = {before(at), table.begin(symbols_[before(at)], symbols_[at])};
        return true;
    }

    void write(Buffer<uint32_t>& ids) const {
        for (size_t at = 1; at <= size_; at = after(at)) ids.push_back(symbols_[at]);
    }

private:
    size_t after(size_t at) const { return at + 1 + size_t(std::countr_zero(alive_ >> (at + 1))); }
    size_t before(size_t at) const { return size_t(std::bit_width(alive_ & ((uint64_t{1} << at) - 1))) - 1; }

    struct Pair {
        size_t at;
        MergeTable::Lookup lookup;
    };
    Pair changed_[2];  // the pairs that the last step changed; initially the left sentinel's, which is never read
    size_t size_;
    uint64_t alive_;  // a bit for each symbol that is still there
    uint32_t symbols_[max_symbols + 2];
    uint64_t merges_[max_symbols + 1];  // of each symbol with the next, tagged with the symbol's position
};

}  // namespace lexarray::subwords
