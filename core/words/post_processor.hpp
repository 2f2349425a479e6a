// Adds the start and end tokens, such as [CLS] and [SEP], to rows of ids.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

struct PostProcessor {
    // Works in place on the rows of `ids` that start at `begin` and end at `ends`; the first has number `first_row`.
    // `continued` has the sorted numbers of the rows that continue in the next one. No tokens are added at such a join.
    void apply(Buffer<uint32_t>& ids, size_t begin, std::span<int64_t> ends, size_t first_row = 0,
               std::span<const size_t> continued = {}) const {
        if (start.empty() && end.empty()) return;
        const auto unless_continued = [&](size_t row, std::span<const uint32_t> tokens) {
            return std::ranges::binary_search(continued, first_row + row) ? tokens.first(0) : tokens;
        };
        size_t size = ids.size();
        for (size_t row = 0; row < ends.size(); ++row)
            size += unless_continued(row - 1, start).size() + unless_continued(row, end).size();
        ids.resize(size);
        uint32_t* out = ids.end();
        for (size_t row = ends.size(); row-- > 0;) {
            const std::span<const uint32_t> own(ids.data() + (row ? size_t(ends[row - 1]) : begin),
                                                ids.data() + ends[row]);
            ends[row] = out - ids.data();
            for (const auto part : {unless_continued(row, end), own, unless_continued(row - 1, start)})
                if (!part.empty()) std::memmove(out -= part.size(), part.data(), part.size_bytes());
        }
    }

    std::vector<uint32_t> start, end;
};

}  // namespace lexarray
