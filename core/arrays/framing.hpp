// Puts a start id before each row, an end id after it, or both.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

// Either may be no_id, for none.
inline IdRows framed(const Ragged& ids, uint32_t start, uint32_t end, Crew& crew) {
    const size_t extra = size_t(start != no_id) + (end != no_id);
    IdRows rows{Buffer<uint32_t>(ids.total() + extra * ids.rows()), Buffer<int64_t>(ids.rows() + 1), {}};
    rows.offsets[0] = 0;
    const std::vector<size_t> cuts = ids.cuts(1 << 18);
    crew.each(cuts.size() - 1, [&](size_t chunk, size_t) {
        uint32_t* out = rows.values.data() + size_t(ids.offsets[cuts[chunk]]) + extra * cuts[chunk];
        for (size_t row = cuts[chunk]; row < cuts[chunk + 1]; ++row) {
            if (start != no_id) *out++ = start;
            out = std::copy_n(ids.row(row).data(), ids.row(row).size(), out);
            if (end != no_id) *out++ = end;
            rows.offsets[row + 1] = out - rows.values.data();
        }
    });
    return rows;
}

}  // namespace lexarray
