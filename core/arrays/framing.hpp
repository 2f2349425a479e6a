// Puts start ids before each row, and end ids after it.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

inline IdRows framed(const Ragged& ids, std::span<const uint32_t> start, std::span<const uint32_t> end, Crew& crew) {
    const size_t extra = start.size() + end.size();
    IdRows rows{Buffer<uint32_t>(ids.total() + extra * ids.rows()), Buffer<int64_t>(ids.rows() + 1), {}};
    rows.offsets[0] = 0;
    const std::vector<size_t> cuts = ids.cuts(1 << 18);
    crew.each(cuts.size() - 1, [&](size_t chunk, size_t) {
        uint32_t* out = rows.values.data() + size_t(ids.offsets[cuts[chunk]]) + extra * cuts[chunk];
        for (size_t row = cuts[chunk]; row < cuts[chunk + 1]; ++row) {
            for (const uint32_t id : start) *out++ = id;
            out = std::copy_n(ids.row(row).data(), ids.row(row).size(), out);
            for (const uint32_t id : end) *out++ = id;
            rows.offsets[row + 1] = out - rows.values.data();
        }
    });
    return rows;
}

}  // namespace lexarray
