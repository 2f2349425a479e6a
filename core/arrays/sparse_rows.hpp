// Turns rows of ids into the weighted, sorted rows of a CSR matrix.
#pragma once

#include <cmath>
#include <optional>

#include "arrays/row_sort.hpp"
#include "base/crew.hpp"
#include "base/machine.hpp"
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
    explicit SparseRows(size_t width) : width_(width) {
        if (width > INT32_MAX) throw std::length_error("more than 2,147,483,647 columns");
    }

    // An id's column is columns[id], or the id itself with no `columns`. One out of range is skipped.
    void append(const Ragged& ids, std::optional<std::span<const uint32_t>> columns, const Weighting& weighting,
                Crew& crew) {
        if (!weighting.weights.empty() && weighting.weights.size() != width_)
            throw std::invalid_argument("there must be one weight a column");
        // With signs, an id is twice its column plus 1 if it counts as -1.
        const auto limit = uint32_t(weighting.term == Term::signed_count ? width_ * 2 : width_);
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
                if (kept > 0) weigh(sorter.sort(text.size()), kept, text.size(), weighting, worker);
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

    // Ids without a column become `limit`, which sorts last. Returns how many have one.
    static size_t select(std::span<const uint32_t> ids, std::optional<std::span<const uint32_t>> columns,
                         uint32_t limit, uint32_t* out) {
        size_t kept = 0;
        for (uint32_t id : ids) {
            if (columns) id = id < columns->size() ? (*columns)[id] : no_id;
            *out++ = std::min(id, limit);
            kept += id < limit;
        }
        return kept;
    }

    // Writes each distinct column, and the running total of occurrences at its end.
    template <bool Signed>
    static size_t find_runs(uint32_t* sorted, size_t size, uint32_t* columns, int64_t* totals) {
        sorted[size] = ~sorted[size - 1];
        size_t runs = 0;
        for_each_where(
            size, [=](size_t at) { return (sorted[at] ^ sorted[at + 1]) >> int(Signed) != 0; },
            [&](size_t at) {
                columns[runs] = sorted[at] >> int(Signed);
                totals[runs++] = int64_t(at + 1);
            });
        if constexpr (Signed) {
            int64_t* sums = totals + size;  // of the signs up to each place
            sums[0] = 0;
            for (size_t at = 0; at < size; ++at) sums[at + 1] = sums[at] + 1 - 2 * int64_t(sorted[at] & 1);
            for (size_t run = 0; run < runs; ++run) totals[run] = sums[totals[run]];
        }
        return runs;
    }

    static void weigh(uint32_t* sorted, size_t size, size_t tokens, const Weighting& weighting, Worker& worker) {
        uint32_t* columns = worker.indices.spare(size);
        worker.totals.reserve(2 * size + 2);
        int64_t* totals = worker.totals.data();
        totals[0] = 0;
        const size_t runs = weighting.term == Term::signed_count ? find_runs<true>(sorted, size, columns, totals + 1)
                                                                 : find_runs<false>(sorted, size, columns, totals + 1);
        Value* out = worker.data.spare(runs);
        worker.cells.reserve(runs);
        const auto write = [&](auto term) {
            write_cells(term, totals, columns, runs, weighting, worker.cells.data(), out);
        };
        const double damping = weighting.base + weighting.slope * double(tokens);
        switch (weighting.term) {
            case Term::binary: write([](double) { return 1.0; }); break;
            case Term::logarithm: write([](double count) { return count == 1 ? 1 : 1 + std::log(count); }); break;
            case Term::saturating: write([=](double count) { return count / (count + damping); }); break;
            default: write(std::identity());
        }
        worker.data.set_end(out + runs);
        worker.indices.set_end(columns + runs);
    }

    template <class TermOf>
    static void write_cells(TermOf term, const int64_t* totals, const uint32_t* columns, size_t runs,
                            const Weighting& weighting, double* cells, Value* out) {
        const double* weights = weighting.weights.empty() ? nullptr : weighting.weights.data();
        const auto cell_at = [&](size_t at) {
            return term(double(totals[at + 1] - totals[at])) * (weights ? weights[columns[at]] : 1);
        };
        if (weighting.norm == Weighting::Norm::none) {
            for (size_t at = 0; at < runs; ++at) out[at] = Value(cell_at(at));
            return;
        }
        const bool squared = weighting.norm == Weighting::Norm::l2;
        double length = 0;
        for (size_t at = 0; at < runs; ++at) {
            const double cell = cells[at] = cell_at(at);
            length += squared ? cell * cell : std::abs(cell);
        }
        const double scale = length > 0 ? 1 / (squared ? std::sqrt(length) : length) : 1;
        for (size_t at = 0; at < runs; ++at) out[at] = Value(cells[at] * scale);
    }

    size_t width_;
    std::vector<Worker> workers_;
};

}  // namespace lexarray
