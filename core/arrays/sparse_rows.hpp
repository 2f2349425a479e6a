// Turns rows of ids into the weighted, sorted rows of a CSR matrix.
#pragma once

#include <cmath>
#include <optional>

#include "arrays/row_sort.hpp"
#include "base/crew.hpp"
#include "base/ragged.hpp"

namespace lexarray {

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

template <class Value>
class SparseRows {
public:
    explicit SparseRows(size_t width) : width_(width) {}

    // An id's column is columns[id], or the id itself with no `columns`. One out of range is skipped.
    void append(const Ragged& ids, std::optional<std::span<const uint32_t>> columns, const Weighting& weighting,
                Crew& crew) {
        if (!weighting.weights.empty() && weighting.weights.size() != width_)
            throw std::invalid_argument("there must be one weight a column");
        // With signs, an id is twice its column plus 1 if it counts as -1.
        const uint64_t limit = weighting.term == Term::signed_count ? width_ * 2 : width_;
        const size_t parts = crew.share(ids.values.size(), 1 << 14), first_row = indptr.size();
        workers_.resize(std::max(workers_.size(), parts));
        indptr.resize(first_row + ids.rows());
        crew.run(parts, [&](size_t part) {
            Worker& worker = workers_[part];
            worker.indices.clear();
            worker.data.clear();
            RowSorter sorter(limit);
            for (size_t row = ids.cut(part, parts), end = ids.cut(part + 1, parts); row < end; ++row) {
                const auto text = ids.row(row);
                const size_t kept = select(text, columns, limit, sorter.room(text.size()));
                if (kept > 0) weigh(sorter.sort(kept), kept, text.size(), weighting, worker);
                indptr[first_row + row] = int64_t(worker.indices.size());
                if (row % 256 == 0 || text.size() > 10000) crew.poll();
            }
        });
        size_t total = indices.size();
        for (size_t part = 0; part < parts; ++part)
            workers_[part].first = std::exchange(total, total + workers_[part].indices.size());
        indices.resize(total);
        data.resize(total);
        crew.run(parts, [&](size_t part) {
            const Worker& worker = workers_[part];
            std::copy(worker.indices.begin(), worker.indices.end(), indices.data() + worker.first);
            std::copy(worker.data.begin(), worker.data.end(), data.data() + worker.first);
            for (size_t row = ids.cut(part, parts), end = ids.cut(part + 1, parts); row < end; ++row)
                indptr[first_row + row] += int64_t(worker.first);
        });
    }

    Buffer<Value> data;
    Buffer<uint32_t> indices;
    Buffer<int64_t> indptr{1, 0};

private:
    using Term = Weighting::Term;
    struct alignas(64) Worker {
        Buffer<uint32_t> indices;
        Buffer<Value> data;
        Buffer<double> cells;
        Buffer<int64_t> totals;
        size_t first = 0;
    };

    static size_t select(std::span<const uint32_t> ids, std::optional<std::span<const uint32_t>> columns,
                         uint64_t limit, uint32_t* out) {
        size_t kept = 0;
        for (uint32_t id : ids) {
            if (columns) id = id < columns->size() ? (*columns)[id] : no_id;
            out[kept] = id;
            kept += id < limit;
        }
        return kept;
    }

    // Writes each distinct column, and the running total of occurrences at its end.
    template <bool Signed>
    static size_t find_runs(uint32_t* sorted, size_t size, uint32_t* columns, int64_t* totals) {
        sorted[size] = ~sorted[size - 1];
        size_t runs = 0;
        int64_t total = 0;
        for (size_t at = 0; at < size; ++at) {
            const uint32_t column = sorted[at] >> int(Signed);
            total += Signed ? 1 - 2 * int64_t(sorted[at] & 1) : 1;
            columns[runs] = column;
            totals[runs] = total;
            runs += column != sorted[at + 1] >> int(Signed);
        }
        return runs;
    }

    static void weigh(uint32_t* sorted, size_t size, size_t tokens, const Weighting& weighting, Worker& worker) {
        uint32_t* columns = worker.indices.spare(size);
        worker.totals.reserve(size + 1);
        int64_t* totals = worker.totals.data();
        totals[0] = 0;
        const size_t runs = weighting.term == Term::signed_count ? find_runs<true>(sorted, size, columns, totals + 1)
                                                                 : find_runs<false>(sorted, size, columns, totals + 1);
        worker.cells.resize(runs);
        double* cells = worker.cells.data();
        for (size_t at = 0; at < runs; ++at) cells[at] = double(totals[at + 1] - totals[at]);

        const double damping = weighting.base + weighting.slope * double(tokens);
        if (weighting.term == Term::binary) std::fill_n(cells, runs, 1.0);
        if (weighting.term == Term::logarithm)
            for (double& cell : worker.cells) cell = cell == 1 ? 1 : 1 + std::log(cell);
        if (weighting.term == Term::saturating)
            for (double& cell : worker.cells) cell /= cell + damping;
        if (!weighting.weights.empty())
            for (size_t at = 0; at < runs; ++at) cells[at] *= weighting.weights[columns[at]];

        double length = 0;
        if (weighting.norm == Weighting::Norm::l1)
            for (const double cell : worker.cells) length += std::abs(cell);
        if (weighting.norm == Weighting::Norm::l2) {
            for (const double cell : worker.cells) length += cell * cell;
            length = std::sqrt(length);
        }
        const double scale = length > 0 ? 1 / length : 1;
        Value* out = worker.data.spare(runs);
        for (size_t at = 0; at < runs; ++at) out[at] = Value(cells[at] * scale);
        worker.data.set_end(out + runs);
        worker.indices.set_end(columns + runs);
    }

    size_t width_;
    std::vector<Worker> workers_;
};

}  // namespace lexarray
