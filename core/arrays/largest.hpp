// The largest values of each row.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

// Returns the indices of each row's k largest positive values, and their offsets. Largest first; ties go by index.
inline std::pair<Buffer<int64_t>, Buffer<int64_t>> largest(std::span<const float> values,
                                                           std::span<const int64_t> offsets, size_t k,
                                                           ThreadPool& pool) {
    const size_t rows = offsets.size() - 1;
    Buffer<int64_t> ends(1, 0);
    for (size_t row = 0; row < rows; ++row) {
        reject_if(offsets[row] < 0 || offsets[row] > offsets[row + 1] || size_t(offsets[row + 1]) > values.size(),
                  "offsets must rise within the values");
        const auto count = std::count_if(values.begin() + offsets[row], values.begin() + offsets[row + 1],
                                         [](float value) { return value > 0; });
        ends.push_back(ends.back() + int64_t(std::min(k, size_t(count))));
    }
    Buffer<int64_t> positions(size_t(ends.back()));
    const auto is_before = [&](int64_t a, int64_t b) {
        return values[size_t(a)] != values[size_t(b)] ? values[size_t(a)] > values[size_t(b)] : a < b;
    };
    const size_t block = std::max<size_t>((1 << 16) / (values.size() / (rows + 1) + 1), 1);
    pool.blocks(rows, block, [&](size_t first, size_t last) {
        for (size_t row = first; row < last; ++row) {
            int64_t *const heap = positions.data() + ends[row], *const full = positions.data() + ends[row + 1],
                           *end = heap;
            for (int64_t at = offsets[row]; at < offsets[row + 1] && heap != full; ++at) {
                if (!(values[size_t(at)] > 0) || (end == full && !is_before(at, *heap))) continue;
                if (end == full) std::pop_heap(heap, end--, is_before);
                *end++ = at;
                std::push_heap(heap, end, is_before);
            }
            std::sort_heap(heap, end, is_before);
        }
    });
    return {std::move(positions), std::move(ends)};
}

}  // namespace lexarray
