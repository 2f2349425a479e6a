// Selects and counts the cells of sparse rows. SciPy does both on one thread, which would dominate a fit on many.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

// A list of row numbers, or all rows in order.
class RowChoice {
public:
    RowChoice(const Ragged& from, std::optional<std::span<const uint32_t>> rows) : from_(from), rows_(rows) {
        if (rows) require_below(*rows, from.rows());
    }

    size_t size() const { return rows_ ? rows_->size() : from_.rows(); }
    size_t operator[](size_t at) const { return rows_ ? (*rows_)[at] : at; }

private:
    const Ragged& from_;
    std::optional<std::span<const uint32_t>> rows_;
};

// Returns the chosen rows. With `new_ids`, each id is replaced by new_ids[id], or dropped if that is no_id. If there
// are `values`, one for each id, it also returns those that remain.
inline std::pair<IdRows, Buffer<float>> select_cells(const Ragged& ids, std::span<const float> values,
                                                     std::optional<std::span<const uint32_t>> rows,
                                                     std::optional<std::span<const uint32_t>> new_ids,
                                                     ThreadPool& pool) {
    reject_if(!values.empty() && values.size() != ids.values.size(), "each column needs a value");
    const RowChoice chosen(ids, rows);
    const size_t block = std::max<size_t>((ids.rows() << 15) / (ids.total() + ids.rows() + 1), 1);
    IdRows kept;
    kept.offsets.resize(chosen.size() + 1);
    pool.blocks(chosen.size(), block, [&](size_t begin, size_t end) {
        for (size_t at = begin; at < end; ++at) {
            const std::span<const uint32_t> row = ids.row(chosen[at]);
            size_t dropped = 0;
            if (new_ids) {
                require_below(row, new_ids->size());
                for (const uint32_t id : row) dropped += (*new_ids)[id] == no_id;
            }
            kept.offsets[at + 1] = int64_t(row.size() - dropped);
        }
    });
    std::partial_sum(kept.offsets.begin(), kept.offsets.end(), kept.offsets.begin());
    kept.values.resize(size_t(kept.offsets.back()));
    Buffer<float> kept_values(values.empty() ? 0 : kept.values.size());
    pool.blocks(chosen.size(), block, [&](size_t begin, size_t end) {
        for (size_t at = begin; at < end; ++at) {
            // A dropped cell is written too, and then overwritten, since a branch would be mispredicted.
            for (auto from = size_t(ids.offsets[chosen[at]]), to = size_t(kept.offsets[at]),
                      last = size_t(kept.offsets[at + 1]);
                 to < last; ++from) {
                const uint32_t id = kept.values[to] = new_ids ? (*new_ids)[ids.values[from]] : ids.values[from];
                if (!values.empty()) kept_values[to] = values[from];
                to += !new_ids || id != no_id;
            }
        }
    });
    return {std::move(kept), std::move(kept_values)};
}

// For rows of sorted columns below `width`, counts the chosen rows that have each column: first among all of them, and
// then among those of each set. Row i of `sets` lists the sets, below `set_count`, that row i of `columns` belongs to.
inline Buffer<int32_t> count_columns(const Ragged& columns, size_t width, std::optional<std::span<const uint32_t>> rows,
                                     const Ragged& sets, size_t set_count, ThreadPool& pool) {
    reject_if(sets.rows() != columns.rows(), "each row needs its sets");
    require_below(sets.values, set_count);
    const RowChoice chosen(columns, rows);
    Buffer<int32_t> counts((1 + set_count) * width);
    // Each thread counts a range of columns, so that none needs counts of its own. The ranges have equal shares of a
    // sample.
    const size_t parts = pool.threads_for(columns.total(), 1 << 16), sample_size = parts > 1 ? 256 * parts : 0;
    std::vector<size_t> sample;
    for (size_t at = 0; at < sample_size; ++at)
        sample.push_back(std::min<size_t>(columns.values[columns.total() * at / sample_size], width));
    std::ranges::sort(sample);
    pool.for_each(parts, [&](size_t part, size_t) {
        const size_t first = part > 0 ? sample[256 * part] : 0,
                     last = part + 1 < parts ? sample[256 * (part + 1)] : width;
        for (size_t set = 0; set <= set_count; ++set) std::fill_n(counts.data() + set * width + first, last - first, 0);
        for (size_t at = 0; at < chosen.size(); ++at) {
            const std::span<const uint32_t> row = columns.row(chosen[at]);
            const auto begin = first > 0 ? std::ranges::lower_bound(row, first) : row.begin();
            const auto add_to = [&](int32_t* own) {
                for (auto column = begin; column < row.end() && *column - first < last - first; ++column)
                    ++own[*column];
            };
            add_to(counts.data());
            for (const uint32_t set : sets.row(chosen[at])) add_to(counts.data() + (1 + set) * width);
            if (at % 4096 == 0) pool.poll();
        }
    });
    return counts;
}

}  // namespace lexarray
