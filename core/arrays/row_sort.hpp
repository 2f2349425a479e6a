// Sorts the few hundred ids of one text without comparisons, whose branches would all be guesses.
#pragma once

#include "base/buffer.hpp"
#include "simd/kernels.hpp"

namespace lexarray {

class RowSorter {
public:
    // No id is above `limit`.
    explicit RowSorter(uint64_t limit) : bits_(std::max(int(std::bit_width(limit)), 1)) {}

    // Where the caller puts up to `size` ids.
    uint32_t* room(size_t size) {
        ids_.reserve(size + simd::overshoot);
        return ids_.data();
    }

    // The result has room for simd::overshoot more ids after its end.
    uint32_t* sort(size_t size) {
        spare_.reserve(size + simd::overshoot);
        if (size <= kernels_.longest_sort) return kernels_.sort(ids_.data(), size, spare_.data());
        // A pass costs its ids plus its counters, so short rows take more and narrower digits.
        const int widest = std::min(int(std::bit_width(size)) + 1, max_digit);
        if (bits_ <= widest) return radix<1>(size);
        if (bits_ <= 2 * widest) return radix<2>(size);
        return bits_ <= 3 * widest ? radix<3>(size) : radix<4>(size);
    }

private:
    static constexpr int max_digit = 11;

    template <int Passes>
    uint32_t* radix(size_t size) {
        const int digit = (bits_ + Passes - 1) / Passes;
        const uint32_t mask = (1u << digit) - 1;
        size_t starts[Passes][1 << max_digit];
        for (auto& counters : starts) std::fill_n(counters, mask + 1, 0);
        uint32_t *from = ids_.data(), *to = spare_.data();
        for (size_t at = 0; at < size; ++at)
            for (int pass = 0; pass < Passes; ++pass) ++starts[pass][from[at] >> pass * digit & mask];
        size_t totals[Passes] = {};
        for (uint32_t value = 0; value <= mask; ++value)
            for (int pass = 0; pass < Passes; ++pass) totals[pass] += std::exchange(starts[pass][value], totals[pass]);
        for (int pass = 0; pass < Passes; ++pass, std::swap(from, to))
            for (size_t at = 0; at < size; ++at) to[starts[pass][from[at] >> pass * digit & mask]++] = from[at];
        return from;
    }

    int bits_;
    const simd::Kernels& kernels_ = simd::active();
    Buffer<uint32_t> ids_, spare_;
};

}  // namespace lexarray
