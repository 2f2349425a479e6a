// For each token, the rows that hold it and how often. It never changes once it is made.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

class Postings {
public:
    // What bounds a token's score in any of its rows, whatever the mean length becomes.
    struct Peak {
        double most_count, least_length_per_count;
    };

    // From each text's tokens, which are below `width`.
    static Postings build(const Ragged& texts, size_t width, Crew& crew) {
        Postings made(texts.rows());
        // Each part has a mark for every token, so there are no more parts than that is worth.
        const size_t parts = crew.share(texts.total() + texts.rows(), 4 * width + (1 << 14));
        std::vector<size_t> cuts;
        for (size_t part = 0; part < parts; ++part)
            cuts.push_back(size_t(std::ranges::lower_bound(texts.offsets, int64_t(texts.total() * part / parts)) -
                                  texts.offsets.begin()));
        cuts.push_back(texts.rows());
        std::vector<Buffer<Mark>> marks(parts);
        crew.each(parts, [&](size_t part, size_t) {
            marks[part].resize(width, {no_id, 0});
            for (size_t row = cuts[part]; row < cuts[part + 1]; ++row) {
                if (texts.row(row).size() > UINT32_MAX) throw std::length_error("too many tokens in one text");
                made.lengths[row] = uint32_t(texts.row(row).size());
                require_below(texts.row(row), width);
                for (const uint32_t id : texts.row(row)) {
                    Mark& mark = marks[part][id];
                    mark.place += std::exchange(mark.row, uint32_t(row)) != row;
                }
                if (row % 1024 == 0) crew.poll();
            }
        });
        for (size_t id = 0; id < width; ++id) {
            uint32_t before = 0;
            for (Buffer<Mark>& own : marks) before += std::exchange(own[id], {no_id, before}).place;
            made.offsets.push_back(made.offsets.back() + before);
        }
        made.cells.resize(size_t(made.offsets.back()));
        crew.each(parts,
                  [&](size_t part, size_t) { made.scatter(texts, cuts[part], cuts[part + 1], marks[part], crew); });
        made.find_peaks(crew);
        return made;
    }

    // The rows of `first`, and then those of `second`, whose tokens get the distinct ids `places`, below `width`.
    static Postings joined(const Postings& first, const Postings& second, std::span<const uint32_t> places,
                           size_t width, Crew& crew) {
        reject_if(places.size() != second.width() || width < first.width(), "too few tokens");
        require_below(places, width);
        Postings made(first.rows() + second.rows());
        std::ranges::copy(second.lengths, std::ranges::copy(first.lengths, made.lengths.begin()).out);
        Buffer<uint32_t> others(width, no_id);
        for (uint32_t id = 0; id < places.size(); ++id) others[places[id]] = id;
        for (size_t id = 0; id < width; ++id)
            made.offsets.push_back(made.offsets.back() + int64_t(first.of(id).size() + second.of(others[id]).size()));
        made.cells.resize(size_t(made.offsets.back()));
        crew.blocks(width, 1 << 10, [&](size_t begin, size_t end) {
            for (size_t id = begin; id < end; ++id) {
                Cell* out = std::ranges::copy(first.of(id), made.cells.data() + made.offsets[id]).out;
                for (const Cell cell : second.of(others[id])) *out++ = {uint32_t(cell.row + first.rows()), cell.count};
            }
        });
        made.find_peaks(crew);
        return made;
    }

    // From arrays that may be damaged.
    template <class Count>
    static Postings checked(const Ragged& rows, std::span<const Count> counts, size_t row_count, Crew& crew) {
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
            if (id % 1024 == 0) crew.poll();
        }
        made.find_peaks(crew);
        return made;
    }

    struct Cell {
        uint32_t row, count;
    };

    size_t rows() const { return lengths.size(); }
    size_t width() const { return offsets.size() - 1; }
    // Empty for an id that it lacks.
    std::span<const Cell> of(size_t id) const {
        return id < width() ? cells.view().subspan(size_t(offsets[id]), size_t(offsets[id + 1] - offsets[id]))
                            : std::span<const Cell>();
    }

    Buffer<int64_t> offsets{1, 0};
    Buffer<Cell> cells;
    Buffer<uint32_t> lengths;  // of the rows, in tokens
    Buffer<Peak> peaks;

private:
    struct Mark {
        uint32_t row, place;  // the last row that had the token, and how many had
    };

    explicit Postings(size_t row_count) {
        if (row_count > INT32_MAX) throw std::length_error("more than 2,147,483,647 texts in an index");
        lengths.resize(row_count);
    }

    // A token's next cell is seldom in the cache, so the places of a whole block are found before any is written.
    void scatter(const Ragged& texts, size_t first, size_t last, Buffer<Mark>& marks, Crew& crew) {
        constexpr size_t block = 256;
        struct {
            Cell* cell;
            uint32_t row, kept;  // a mask of the count so far
        } steps[block];
        size_t size = 0;
        const auto write = [&] {
            for (const auto& [cell, row, kept] : std::span(steps, std::exchange(size, 0)))
                *cell = {row, (cell->count & kept) + 1};
        };
        for (size_t row = first; row < last; ++row) {
            for (const uint32_t id : texts.row(row)) {
                const bool is_new = std::exchange(marks[id].row, uint32_t(row)) != row;
                Cell* const cell = cells.data() + offsets[id] + (marks[id].place += is_new) - 1;
                prefetch(cell);
                steps[size++] = {cell, uint32_t(row), uint32_t(is_new) - 1};
                if (size == block) write();
            }
            if (row % 1024 == 0) crew.poll();
        }
        write();
    }

    void find_peaks(Crew& crew) {
        peaks.resize(width());
        crew.blocks(width(), 1 << 8, [&](size_t begin, size_t end) {
            for (size_t id = begin; id < end; ++id) {
                uint32_t most = 1;
                double least = INFINITY;
                for (const Cell cell : of(id)) {
                    most = std::max(most, cell.count);
                    least = std::min(least, double(lengths[cell.row]) / cell.count);
                }
                peaks[id] = {double(most), least};
            }
        });
    }
};

}  // namespace lexarray
