// An immutable inverted index: for each token, the rows that contain it and its count in each.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

class Postings {
public:
    // Bounds a token's score in all of its rows, for any mean row length.
    struct ScoreBound {
        double min_length_per_count;
        uint32_t max_count;
        uint32_t dense;  // the number of the token's dense counts, or no_id
    };

    // Builds the postings from each text's token ids, which are below `width` or are no_id. Partial tokens do not count
    // in a row's length, so their postings take the lengths from those of the `words`.
    static Postings build(const Ragged& texts, size_t width, const Postings* words, ThreadPool& pool) {
        Postings made(texts.rows());
        // Each part needs an array of `width` marks, so a large vocabulary allows fewer parts.
        const size_t parts = pool.threads_for(texts.total() + texts.rows(), 4 * width + (1 << 14));
        std::vector<size_t> starts;
        for (size_t part = 0; part < parts; ++part)
            starts.push_back(size_t(std::ranges::lower_bound(texts.offsets, int64_t(texts.total() * part / parts)) -
                                    texts.offsets.begin()));
        starts.push_back(texts.rows());
        std::vector<Buffer<Mark>> marks(parts);
        pool.for_each(parts, [&](size_t part, size_t) {
            marks[part].resize(width, {no_id, 0});
            for (size_t row = starts[part]; row < starts[part + 1]; ++row) {
                reject_if(texts.row(row).size() > UINT32_MAX, "too many tokens in one text");
                made.lengths[row] = uint32_t(texts.row(row).size());
                for (const uint32_t id : texts.row(row)) {
                    if (id == no_id) continue;
                    reject_if(id >= width, "an id lies outside the vocabulary");
                    Mark& mark = marks[part][id];
                    mark.count += std::exchange(mark.row, uint32_t(row)) != row;
                }
                if (row % 1024 == 0) pool.poll();
            }
        });
        for (size_t id = 0; id < width; ++id) {
            uint32_t before = 0;
            for (Buffer<Mark>& part_marks : marks) before += std::exchange(part_marks[id], {no_id, before}).count;
            made.offsets.push_back(made.offsets.back() + before);
        }
        made.cells.resize(size_t(made.offsets.back()));
        pool.for_each(parts, [&](size_t part, size_t) {
            made.scatter(texts, starts[part], starts[part + 1], marks[part], pool);
        });
        made.take_lengths(words);
        made.find_bounds(pool);
        return made;
    }

    // Concatenates the rows of `first` and `second`. The latter's tokens get the distinct `new_ids`, below `width`.
    static Postings joined(const Postings& first, const Postings& second, std::span<const uint32_t> new_ids,
                           size_t width, ThreadPool& pool) {
        reject_if(new_ids.size() != second.width() || width < first.width(), "too few tokens");
        require_below(new_ids, width);
        Postings made(first.rows() + second.rows());
        std::ranges::copy(second.lengths, std::ranges::copy(first.lengths, made.lengths.begin()).out);
        Buffer<uint32_t> others(width, no_id);
        for (uint32_t id = 0; id < new_ids.size(); ++id) others[new_ids[id]] = id;
        for (size_t id = 0; id < width; ++id)
            made.offsets.push_back(made.offsets.back() + int64_t(first.of(id).size() + second.of(others[id]).size()));
        made.cells.resize(size_t(made.offsets.back()));
        pool.blocks(width, 1 << 10, [&](size_t begin, size_t end) {
            for (size_t id = begin; id < end; ++id) {
                Cell* out = std::ranges::copy(first.of(id), made.cells.data() + made.offsets[id]).out;
                for (const Cell cell : second.of(others[id])) *out++ = {uint32_t(cell.row + first.rows()), cell.count};
            }
        });
        made.find_bounds(pool);
        return made;
    }

    // Empties the rows with a nonzero byte in `removed`.
    static Postings without(const Postings& old, std::span<const uint8_t> removed, ThreadPool& pool) {
        reject_if(removed.size() != old.rows(), "each row needs a flag");
        Postings made(old.rows());
        for (size_t row = 0; row < old.rows(); ++row) made.lengths[row] = removed[row] ? 0 : old.lengths[row];
        const auto is_kept = [&](Cell cell) { return !removed[cell.row]; };
        made.offsets.resize(old.offsets.size());
        pool.blocks(old.width(), 1 << 8, [&](size_t begin, size_t end) {
            for (size_t id = begin; id < end; ++id) made.offsets[id + 1] = std::ranges::count_if(old.of(id), is_kept);
        });
        std::partial_sum(made.offsets.begin(), made.offsets.end(), made.offsets.begin());
        made.cells.resize(size_t(made.offsets.back()));
        pool.blocks(old.width(), 1 << 8, [&](size_t begin, size_t end) {
            for (size_t id = begin; id < end; ++id)
                std::ranges::copy_if(old.of(id), made.cells.data() + made.offsets[id], is_kept);
        });
        made.find_bounds(pool);
        return made;
    }

    // Builds the postings from saved arrays, which may be damaged.
    template <class Count>
    static Postings checked(const Ragged& rows, std::span<const Count> counts, size_t row_count, const Postings* words,
                            ThreadPool& pool) {
        reject_if(counts.size() != rows.values.size(), "each row needs a count");
        require_below(rows.values, row_count);
        Postings made(row_count);
        std::ranges::fill(made.lengths, 0);
        made.cells.resize(counts.size());
        for (size_t id = 0, at = 0; id < rows.rows(); ++id) {
            int64_t before = -1;
            for (const uint32_t row : rows.row(id)) {
                reject_if(
                    row <= std::exchange(before, row) || counts[at] == 0 || counts[at] > UINT32_MAX - made.lengths[row],
                    "a token's rows are out of order, or its counts are impossible");
                made.lengths[row] += counts[at];
                made.cells[at] = {row, counts[at]};
                ++at;
            }
            made.offsets.push_back(int64_t(at));
            if (id % 1024 == 0) pool.poll();
        }
        made.take_lengths(words);
        made.find_bounds(pool);
        return made;
    }

    struct Cell {
        uint32_t row, count;
    };

    size_t rows() const { return lengths.size(); }
    size_t width() const { return offsets.size() - 1; }
    // Returns a token's postings, which are empty for an unknown id.
    std::span<const Cell> of(size_t id) const {
        return id < width() ? cells.view().subspan(size_t(offsets[id]), size_t(offsets[id + 1] - offsets[id]))
                            : std::span<const Cell>();
    }

    // A frequent token also has four bits for each row, so that its count there needs no search.
    static constexpr uint32_t max_dense_count = 15;  // stands for all higher ones too
    const uint8_t* dense_counts(ScoreBound bound) const {
        return bound.dense == no_id ? nullptr : dense_.data() + bound.dense * dense_size();
    }
    static uint32_t dense_count(const uint8_t* counts, uint32_t row) { return counts[row / 2] >> row % 2 * 4 & 15; }

    Buffer<int64_t> offsets{1, 0};
    Buffer<Cell> cells;
    Buffer<uint32_t> lengths;  // of the rows, in tokens
    Buffer<ScoreBound> bounds;

private:
    struct Mark {
        uint32_t row, count;  // the last row with the token, and the number of such rows
    };

    explicit Postings(size_t row_count) {
        reject_if(row_count > INT32_MAX, "more than 2,147,483,647 texts in an index");
        lengths.resize(row_count);
    }

    void take_lengths(const Postings* words) {
        reject_if(words && words->rows() != rows(), "the rows do not match");
        if (words) std::ranges::copy(words->lengths, lengths.begin());
    }

    // A token's next cell is seldom cached, so the cells of a whole block are prefetched before any is written.
    void scatter(const Ragged& texts, size_t first, size_t last, Buffer<Mark>& marks, ThreadPool& pool) {
        constexpr size_t block = 256;
        struct {
            Cell* cell;
            uint32_t row, kept;  // `kept` masks the count so far
        } steps[block];
        size_t size = 0;
        const auto write = [&] {
            for (const auto& [cell, row, kept] : std::span(steps, std::exchange(size, 0)))
                *cell = {row, (cell->count & kept) + 1};
        };
        for (size_t row = first; row < last; ++row) {
            for (const uint32_t id : texts.row(row)) {
                if (id == no_id) continue;
                const bool is_new = std::exchange(marks[id].row, uint32_t(row)) != row;
                Cell* const cell = cells.data() + offsets[id] + (marks[id].count += is_new) - 1;
                prefetch(cell);
                steps[size++] = {cell, uint32_t(row), uint32_t(is_new) - 1};
                if (size == block) write();
            }
            if (row % 1024 == 0) pool.poll();
        }
        write();
    }

    void find_bounds(ThreadPool& pool) {
        bounds.resize(width());
        uint32_t dense = 0;
        for (size_t id = 0; id < width(); ++id) bounds[id].dense = of(id).size() > rows() / 32 + 64 ? dense++ : no_id;
        dense_.resize(dense * dense_size());
        pool.blocks(width(), 1 << 6, [&](size_t begin, size_t end) {
            for (size_t id = begin; id < end; ++id) {
                uint32_t max_count = 1;
                double min_ratio = INFINITY;
                for (const Cell cell : of(id)) {
                    max_count = std::max(max_count, cell.count);
                    min_ratio = std::min(min_ratio, double(lengths[cell.row]) / cell.count);
                }
                bounds[id] = {min_ratio, max_count, bounds[id].dense};
                if (bounds[id].dense == no_id) continue;
                uint8_t* const counts = dense_.data() + bounds[id].dense * dense_size();
                std::fill_n(counts, dense_size(), 0);
                for (const auto [row, count] : of(id))
                    counts[row / 2] |= uint8_t(std::min(count, max_dense_count) << row % 2 * 4);
            }
        });
    }

    size_t dense_size() const { return (rows() + 1) / 2; }

    Buffer<uint8_t> dense_;
};

// Replaces each partial token that its row also has as a word with no_id. `word_ids` has each one's id as a word, which
// is below `width` or is no_id.
inline void hide_words(IdRows& partial, const Ragged& words, std::span<const uint32_t> word_ids, size_t width,
                       ThreadPool& pool) {
    const Ragged rows = partial.view();
    reject_if(rows.rows() != words.rows(), "the rows do not match");
    pool.split(rows.rows(), std::max<size_t>(rows.rows() * (width + 4096) / (rows.total() + 1), 1),
               [&](size_t begin, size_t end) {
                   Buffer<uint32_t> last_rows(width, no_id);
                   for (auto row = uint32_t(begin), marked = no_id; row < end; ++row) {
                       for (auto at = size_t(rows.offsets[row]); at < size_t(rows.offsets[row + 1]); ++at) {
                           reject_if(rows.values[at] >= word_ids.size(), "an id lies outside the vocabulary");
                           const uint32_t word = word_ids[rows.values[at]];
                           if (word >= width) continue;
                           if (std::exchange(marked, row) != row) {
                               require_below(words.row(row), width);
                               for (const uint32_t id : words.row(row)) last_rows[id] = row;
                           }
                           if (last_rows[word] == row) partial.values[at] = no_id;
                       }
                       if (row % 1024 == 0) pool.poll();
                   }
               });
}

}  // namespace lexarray
