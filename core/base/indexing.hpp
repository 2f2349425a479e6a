// NumPy's indexing, on all threads: with millions of tokens, it would be most of what a fit does on one.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

// A column of a table of numbers.
template <class T>
struct Strided {
    const T* data = nullptr;
    size_t size = 0;
    ptrdiff_t stride = 1;

    const T& operator[](size_t at) const { return data[ptrdiff_t(at) * stride]; }
};

constexpr size_t indexing_block = 1 << 15;

// The places whose value is from `least` to `most`.
inline Buffer<uint32_t> places_within(Strided<int64_t> values, double least, double most, Crew& crew) {
    const auto within = [&](size_t at) { return (double(values[at]) >= least) & (double(values[at]) <= most); };
    std::vector<size_t> starts(values.size / indexing_block + 2, 0);
    crew.blocks(values.size, indexing_block, [&](size_t begin, size_t end) {
        size_t found = 0;
        for (size_t at = begin; at < end; ++at) found += within(at);
        starts[begin / indexing_block + 1] = found;
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    Buffer<uint32_t> places(starts.back());
    crew.blocks(values.size, indexing_block, [&](size_t begin, size_t end) {
        uint32_t* out = places.data() + starts[begin / indexing_block];
        const auto is_selected = [&](size_t at) { return within(begin + at); };
        for_each_where(end - begin, is_selected, [&](size_t at) { *out++ = uint32_t(begin + at); });
    });
    return places;
}

// values[places]
template <class T>
Buffer<T> gathered(Strided<T> values, std::span<const uint32_t> places, Crew& crew) {
    Buffer<T> result(places.size());
    crew.blocks(places.size(), indexing_block, [&](size_t begin, size_t end) {
        require_below(places.subspan(begin, end - begin), values.size);
        for (size_t at = begin; at < end; ++at) result[at] = values[places[at]];
    });
    return result;
}

// For each id below `size`, its place in `ids`, which are distinct, or no_id.
inline Buffer<uint32_t> places_of(std::span<const uint32_t> ids, size_t size, Crew& crew) {
    require_below(ids, size);
    Buffer<uint32_t> places(size);
    // Each thread reads all the ids and writes one range, since scattered writes would fight over cache lines.
    crew.split(size, std::max(indexing_block, size / 4), [&](size_t begin, size_t end) {
        std::fill(places.data() + begin, places.data() + end, no_id);
        const auto is_in_range = [&](size_t at) { return ids[at] - begin < end - begin; };
        for_each_where(ids.size(), is_in_range, [&](size_t at) { places[ids[at]] = uint32_t(at); });
    });
    return places;
}

// Replaces each id with new_ids[id].
inline void renumber(std::span<uint32_t> ids, std::span<const uint32_t> new_ids, Crew& crew) {
    crew.blocks(ids.size(), indexing_block, [&](size_t begin, size_t end) {
        require_below(ids.subspan(begin, end - begin), new_ids.size());
        for (size_t at = begin; at < end; ++at) ids[at] = new_ids[ids[at]];
    });
}

}  // namespace lexarray
