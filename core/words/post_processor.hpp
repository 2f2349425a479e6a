// Adds the start and end tokens, such as [CLS] and [SEP], to rows of ids.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

// `continued` has the sorted numbers of the rows that continue in the next one. No tokens are added at such a join.
struct PostProcessor {
    using Rows = std::span<const size_t>;

    std::span<const uint32_t> start_of(size_t row, Rows continued) const {
        return unless_in(continued, row - 1, start);
    }
    std::span<const uint32_t> end_of(size_t row, Rows continued) const { return unless_in(continued, row, end); }

    // Returns how many tokens the rows from `first` to `last` get.
    size_t added_to(size_t first, size_t last, Rows continued) const {
        if (continued.empty()) return (last - first) * (start.size() + end.size());
        size_t added = 0;
        for (size_t row = first; row < last; ++row)
            added += start_of(row, continued).size() + end_of(row, continued).size();
        return added;
    }

    IdRows apply(const Ragged& given, ThreadPool& pool) const {
        IdRows rows;
        rows.values.resize(given.total() + added_to(0, given.rows(), {}));
        rows.offsets.resize(given.rows() + 1);
        const std::vector<size_t> starts = given.chunk_starts(1 << 16);
        pool.for_each(starts.size() - 1, [&](size_t at, size_t) {
            uint32_t* out = rows.values.data() + given.offsets[starts[at]] + added_to(0, starts[at], {});
            for (size_t row = starts[at]; row < starts[at + 1]; ++row) {
                for (const auto part : {std::span(start), given.row(row), std::span(end)})
                    out = std::ranges::copy(part, out).out;
                rows.offsets[row + 1] = out - rows.values.data();
            }
        });
        return rows;
    }

    std::vector<uint32_t> start, end;

private:
    static std::span<const uint32_t> unless_in(Rows rows, size_t row, std::span<const uint32_t> tokens) {
        return !rows.empty() && std::ranges::binary_search(rows, row) ? tokens.first(0) : tokens;
    }
};

}  // namespace lexarray
