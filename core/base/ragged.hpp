// Rows of ids of any length, as values plus offsets.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>

namespace lexarray {

// Stands for a token that has no id. NumPy sees it as -1.
constexpr uint32_t no_id = UINT32_MAX;

inline void require_below(std::span<const uint32_t> ids, size_t limit) {
    if (std::any_of(ids.begin(), ids.end(), [=](uint32_t id) { return id >= limit; }))
        throw std::invalid_argument("an id lies outside the vocabulary");
}

struct Ragged {
    Ragged(std::span<const uint32_t> ids, std::span<const int64_t> starts) : values(ids), offsets(starts) {
        if (offsets.empty() || offsets.front() != 0 || size_t(offsets.back()) != values.size() ||
            !std::is_sorted(offsets.begin(), offsets.end()))
            throw std::invalid_argument("offsets must rise from 0 to the number of values");
    }
    size_t rows() const { return offsets.size() - 1; }
    std::span<const uint32_t> row(size_t at) const {
        return values.subspan(size_t(offsets[at]), size_t(offsets[at + 1] - offsets[at]));
    }
    // The first row of `part`, when the rows are cut into `parts` with about as many values each.
    size_t cut(size_t part, size_t parts) const {
        if (part == parts) return rows();
        const auto target = int64_t(values.size() / parts * part);
        return size_t(std::lower_bound(offsets.begin(), offsets.end(), target) - offsets.begin());
    }

    std::span<const uint32_t> values;
    std::span<const int64_t> offsets;
};

}  // namespace lexarray
