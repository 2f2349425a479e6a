// Multithreaded versions of NumPy's indexing. With millions of tokens, NumPy's single thread would dominate a fit.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

// A view of one column of a two-dimensional array.
template <class T>
struct StridedView {
    const T* data = nullptr;
    size_t size = 0;
    ptrdiff_t stride = 1;

    const T& operator[](size_t at) const { return data[ptrdiff_t(at) * stride]; }
};

constexpr size_t indexing_block = 1 << 15;

// Returns the indices of the values from `low` to `high`, inclusive.
inline Buffer<uint32_t> indices_between(StridedView<int64_t> values, double low, double high, ThreadPool& pool) {
    const auto within = [&](size_t at) { return (double(values[at]) >= low) & (double(values[at]) <= high); };
    std::vector<size_t> starts(values.size / indexing_block + 2, 0);
    pool.blocks(values.size, indexing_block, [&](size_t begin, size_t end) {
        size_t found = 0;
        for (size_t at = begin; at < end; ++at) found += within(at);
        starts[begin / indexing_block + 1] = found;
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    Buffer<uint32_t> positions(starts.back());
    pool.blocks(values.size, indexing_block, [&](size_t begin, size_t end) {
        uint32_t* out = positions.data() + starts[begin / indexing_block];
        const auto is_selected = [&](size_t at) { return within(begin + at); };
        for_each_where(end - begin, is_selected, [&](size_t at) { *out++ = uint32_t(begin + at); });
    });
    return positions;
}

// Returns values[positions].
template <class T>
Buffer<T> gather(StridedView<T> values, std::span<const uint32_t> positions, ThreadPool& pool) {
    Buffer<T> result(positions.size());
    pool.blocks(positions.size(), indexing_block, [&](size_t begin, size_t end) {
        require_below(positions.subspan(begin, end - begin), values.size);
        for (size_t at = begin; at < end; ++at) result[at] = values[positions[at]];
    });
    return result;
}

// Returns, for each id below `size`, its index in the distinct `ids`, or no_id.
inline Buffer<uint32_t> invert_ids(std::span<const uint32_t> ids, size_t size, ThreadPool& pool) {
    require_below(ids, size);
    Buffer<uint32_t> positions(size);
    // Each thread reads all the ids and writes one range, since scattered writes would contend for cache lines.
    pool.split(size, std::max(indexing_block, size / 4), [&](size_t begin, size_t end) {
        std::fill(positions.data() + begin, positions.data() + end, no_id);
        const auto is_in_range = [&](size_t at) { return ids[at] - begin < end - begin; };
        for_each_where(ids.size(), is_in_range, [&](size_t at) { positions[ids[at]] = uint32_t(at); });
    });
    return positions;
}

// Returns the rows with each id replaced by that row of `pieces`.
inline IdRows expand(const Ragged& ids, const Ragged& pieces, ThreadPool& pool) {
    IdRows rows;
    rows.offsets.resize(ids.rows() + 1);
    const std::vector<size_t> starts = ids.chunk_starts(indexing_block);
    const auto for_each_row = [&](auto task) {
        pool.for_each(starts.size() - 1, [&](size_t at, size_t) {
            for (size_t row = starts[at]; row < starts[at + 1]; ++row) task(row);
        });
    };
    for_each_row([&](size_t row) {
        require_below(ids.row(row), pieces.rows());
        size_t size = 0;
        for (const uint32_t id : ids.row(row)) size += pieces.row(id).size();
        rows.offsets[row + 1] = int64_t(size);
    });
    std::partial_sum(rows.offsets.begin(), rows.offsets.end(), rows.offsets.begin());
    rows.values.resize(size_t(rows.offsets.back()));
    for_each_row([&](size_t row) {
        uint32_t* out = rows.values.data() + rows.offsets[row];
        for (const uint32_t id : ids.row(row))
            for (const uint32_t piece : pieces.row(id)) *out++ = piece;
    });
    return rows;
}

// Replaces each id with new_ids[id].
inline void renumber(std::span<uint32_t> ids, std::span<const uint32_t> new_ids, ThreadPool& pool) {
    pool.blocks(ids.size(), indexing_block, [&](size_t begin, size_t end) {
        require_below(ids.subspan(begin, end - begin), new_ids.size());
        for (size_t at = begin; at < end; ++at) ids[at] = new_ids[ids[at]];
    });
}

}  // namespace lexarray
