// Turns rows of ids into sorted columns and their weighted values.
#pragma once

#include "base/ragged.hpp"
#include "simd/kernels.hpp"

namespace lexarray {

// Sorts the few hundred ids of one text without branching on comparisons, which would be mispredicted.
class RowSorter {
public:
    // No id is above `limit`.
    explicit RowSorter(uint64_t limit) : bits_(std::max(int(std::bit_width(limit)), 1)) {}

    // Returns the buffer into which the caller writes up to `size` ids.
    uint32_t* input(size_t size) {
        ids_.reserve(size + simd::overshoot);
        return ids_.data();
    }

    // The result has room for simd::overshoot more ids after its end.
    uint32_t* sort(size_t size) {
        spare_.reserve(size + simd::overshoot);
        if (size <= kernels_.longest_sort) return kernels_.sort(ids_.data(), size, spare_.data());
        // Each pass visits all ids and all counters, so short rows use more passes with narrower digits.
        const int widest = std::min(int(std::bit_width(size)) + 1, max_digit);
        if (bits_ <= widest) return radix<1>(size);
        if (bits_ <= 2 * widest) return radix<2>(size);
        return bits_ <= 3 * widest ? radix<3>(size) : radix<4>(size);
    }

private:
    static constexpr int max_digit = 11;

    template <int Passes>
    uint32_t* radix(size_t size) {
        const int digit = (bits_ + Passes - 1) / Passes;
        const uint32_t mask = (1u << digit) - 1;
        size_t starts[Passes][1 << max_digit];
        for (auto& counters : starts) std::fill_n(counters, mask + 1, 0);
        uint32_t *from = ids_.data(), *to = spare_.data();
        for (size_t at = 0; at < size; ++at)
            for (int pass = 0; pass < Passes; ++pass) ++starts[pass][from[at] >> pass * digit & mask];
        size_t totals[Passes] = {};
        for (uint32_t value = 0; value <= mask; ++value)
            for (int pass = 0; pass < Passes; ++pass) totals[pass] += std::exchange(starts[pass][value], totals[pass]);
        for (int pass = 0; pass < Passes; ++pass, std::swap(from, to))
            for (size_t at = 0; at < size; ++at) to[starts[pass][from[at] >> pass * digit & mask]++] = from[at];
        return from;
    }

    int bits_;
    const simd::Kernels& kernels_ = simd::active();
    Buffer<uint32_t> ids_, spare_;
};

// A cell is term(count) * its column's weight, and the row is then scaled by `norm`.
struct Weighting {
    // These mirror lexarray.arrays.weighting.
    enum class Term : uint8_t { count, binary, logarithm, saturating, signed_count };
    enum class Norm : uint8_t { none, l1, l2 };

    Term term;
    Norm norm;
    std::span<const double> weights;  // empty: all 1
    // `saturating` is count / (count + base + slope * the text's tokens).
    double base, slope;
};

// An id's column is columns[id], or the id itself if there are none. A column outside the matrix is skipped.
using Columns = std::optional<std::span<const uint32_t>>;

// Where possible, each step is one loop over many rows. A loop per row would end in a misprediction, and would keep the
// cache misses of short rows from overlapping.
template <class Value>
class RowWeighter {
public:
    RowWeighter(const Weighting& weighting, size_t width) : weighting_(weighting), limit_(uint32_t(width << signs_)) {}

    // Appends to `indices` and `data`, and writes their size after each row to `ends`.
    void add(const Ragged& ids, Columns columns, int64_t* ends) {
        const std::vector<size_t> starts = ids.chunk_starts(step);
        for (size_t at = 0; at + 1 < starts.size(); ++at)
            add_step(ids.slice(starts[at], starts[at + 1]), columns, ends + starts[at]);
    }

    Buffer<uint32_t> indices;
    Buffer<Value> data;

private:
    using Term = Weighting::Term;
    static constexpr size_t step = 1 << 10;      // ids, few enough to stay in the L1 cache
    static constexpr size_t long_row = 1 << 20;  // ids

    void add_step(const Ragged& ids, Columns columns, int64_t* ends) {
        reject_if(ids.total() > UINT32_MAX - simd::overshoot, "more than 4,294,967,167 tokens in one text");
        const size_t first = indices.size();
        find_runs(ids, select(ids.values.subspan(size_t(ids.offsets[0]), ids.total()), columns), ends);
        cells_.resize(indices.size() - first);
        data.resize(indices.size());
        write_terms(ids, ends, first);
        if (const double* weights = weighting_.weights.data(); !weighting_.weights.empty()) {
            const uint32_t* column = indices.data() + first;
            double* __restrict cells = cells_.data();
            for (size_t at = 0, size = cells_.size(); at < size; ++at) cells[at] *= weights[column[at]];
        }
        write_cells(ids.rows(), ends, first);
    }

    // Returns each id's column.
    const uint32_t* select(std::span<const uint32_t> ids, Columns columns) {
        if (!columns) return ids.data();
        selected_.resize(ids.size());
        uint32_t* __restrict out = selected_.data();
        const uint32_t* map = columns->data();
        const size_t size = columns->size();
        for (size_t at = 0; at < ids.size(); ++at) out[at] = ids[at] < size ? map[ids[at]] : no_id;
        return out;
    }

    // Writes each row's distinct columns to `indices`, and how often each occurs to `cells_`.
    void find_runs(const Ragged& ids, const uint32_t* row, int64_t* ends) {
        const size_t max_runs = std::min(ids.total(), ids.rows() * limit_);
        uint32_t* const begin = indices.make_room(max_runs);
        cells_.reserve(max_runs);
        size_t found = 0;
        for (size_t at = 0; at < ids.rows(); ++at) {
            const size_t size = ids.row(at).size();
            // Prefetch the next step's ids while these are sorted.
            const size_t ahead = size_t(ids.offsets[at]) + ids.total();
            for (size_t id = ahead; id < std::min(ahead + size, ids.values.size()); id += 16) prefetch(&ids.values[id]);
            if (size > long_row)
                found += add_runs_in_parts(row, size, begin + found, cells_.data() + found);
            else if (size > 0)
                found += add_runs(row, size, begin + found, cells_.data() + found);
            row += size;
            ends[at] = int64_t(indices.size() + found);
        }
        indices.set_end(begin + found);
    }

    size_t add_runs(const uint32_t* row, size_t size, uint32_t* __restrict columns, double* __restrict counts) {
        // Ids outside the matrix become `limit_`, which sorts last.
        std::transform(row, row + size, sorter_.input(size),
                       [limit = limit_](uint32_t id) { return std::min(id, limit); });
        uint32_t* sorted = sorter_.sort(size);
        sorted[size] = limit_;  // so that ids outside the matrix end no run
        lasts_.reserve(size + simd::overshoot);
        uint32_t *const previous = lasts_.data(), *const lasts = previous + 1;
        previous[0] = UINT32_MAX;
        // With signs, an id is twice its column, plus 1 if it counts as -1.
        const size_t runs = kernels_.find_changes(sorted, size, ~uint32_t(signs_), lasts);
        for (size_t run = 0; run < runs; ++run) {
            columns[run] = sorted[lasts[run]] >> signs_;
            counts[run] = double(lasts[run] - previous[run]);
        }
        if (!signs_) return runs;
        negatives_.reserve(size + 1);
        uint32_t* negatives = negatives_.data();  // prefix sums
        negatives[0] = 0;
        for (size_t at = 0; at < size; ++at) negatives[at + 1] = negatives[at] + (sorted[at] & 1);
        for (size_t run = 0; run < runs; ++run)
            counts[run] -= 2 * double(negatives[lasts[run] + 1] - negatives[uint32_t(previous[run] + 1)]);
        return runs;
    }

    // Like add_runs, but avoids the copies of all ids that sorting a long row at once would need.
    size_t add_runs_in_parts(const uint32_t* row, size_t size, uint32_t* columns, double* counts) {
        Buffer<uint32_t> new_columns, old_columns;
        Buffer<double> new_counts, old_counts;
        size_t found = 0;
        for (size_t done = 0, part; done < size; done += part) {
            part = std::min(size - done, std::max(long_row, found));  // so that merging takes linear time
            new_columns.resize(part);
            new_counts.resize(part);
            const size_t runs = add_runs(row + done, part, new_columns.data(), new_counts.data());
            old_columns.clear();
            old_counts.clear();
            old_columns.append(columns, found);
            old_counts.append(counts, found);
            found = 0;
            for (size_t old = 0, added = 0; old < old_columns.size() || added < runs; ++found) {
                const uint32_t left = old < old_columns.size() ? old_columns[old] : no_id;
                const uint32_t right = added < runs ? new_columns[added] : no_id;
                columns[found] = std::min(left, right);
                counts[found] = (left <= right ? old_counts[old++] : 0) + (right <= left ? new_counts[added++] : 0);
            }
        }
        return found;
    }

    void write_terms(const Ragged& ids, const int64_t* ends, size_t first) {
        if (weighting_.term == Term::binary) std::fill(cells_.begin(), cells_.end(), 1.0);
        const auto is_repeated = [&](size_t at) { return cells_[at] != 1; };
        if (weighting_.term == Term::logarithm)
            for_each_where(cells_.size(), is_repeated, [&](size_t at) { cells_[at] = 1 + std::log(cells_[at]); });
        if (weighting_.term != Term::saturating) return;
        for (size_t row = 0, at = 0; row < ids.rows(); ++row) {
            const double damping = weighting_.base + weighting_.slope * double(ids.row(row).size());
            for (; at < size_t(ends[row]) - first; ++at) cells_[at] /= cells_[at] + damping;
        }
    }

    void write_cells(size_t rows, const int64_t* ends, size_t first) {
        const double* cells = cells_.data();
        Value* out = data.data() + first;
        if (weighting_.norm == Weighting::Norm::none) {
            for (size_t at = 0; at < cells_.size(); ++at) out[at] = Value(cells[at]);
            return;
        }
        const bool squared = weighting_.norm == Weighting::Norm::l2;
        for (size_t row = 0, begin = 0, end; row < rows; ++row, begin = end) {
            end = size_t(ends[row]) - first;
            double length = 0;
            for (size_t at = begin; at < end; ++at) length += squared ? cells[at] * cells[at] : std::abs(cells[at]);
            const double scale = length > 0 ? 1 / (squared ? std::sqrt(length) : length) : 1;
            for (size_t at = begin; at < end; ++at) out[at] = Value(cells[at] * scale);
        }
    }

    const Weighting& weighting_;
    const simd::Kernels& kernels_ = simd::active();
    unsigned signs_ = weighting_.term == Term::signed_count;
    uint32_t limit_;
    RowSorter sorter_{limit_};
    Buffer<uint32_t> selected_, lasts_, negatives_;
    Buffer<double> cells_;
};

}  // namespace lexarray
