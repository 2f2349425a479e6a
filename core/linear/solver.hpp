// Linear models: dual coordinate descent for several outputs at once, and the product that applies them.
#pragma once

#include "base/ragged.hpp"
#include "simd/kernels.hpp"

namespace lexarray {

struct SparseCells {
    std::span<const float> of(size_t row) const {
        return values.subspan(size_t(columns.offsets[row]), columns.row(row).size());
    }

    Ragged columns;
    std::span<const float> values;
};

// Multiplies each value by its column's scale, and then scales each row to length 1.
inline Buffer<float> l2_normalize_rows(const SparseCells& cells, std::span<const float> scales, ThreadPool& pool) {
    Buffer<float> scaled(cells.values.size());
    const auto starts = cells.columns.chunk_starts(1 << 16);
    pool.for_each(starts.size() - 1, [&](size_t part, size_t) {
        for (size_t row = starts[part]; row < starts[part + 1]; ++row) {
            const auto ids = cells.columns.row(row);
            require_below(ids, scales.size());
            float *const out = scaled.data() + cells.columns.offsets[row], sum = 0;
            for (size_t at = 0; at < ids.size(); ++at) {
                out[at] = cells.of(row)[at] * scales[ids[at]];
                sum += out[at] * out[at];
            }
            const float factor = sum > 0 ? 1 / std::sqrt(sum) : 0;
            for (size_t at = 0; at < ids.size(); ++at) out[at] *= factor;
        }
    });
    return scaled;
}

// Training rows: `width` sparse columns, then `dense_width` dense ones, then a constant 1. The weights have a row for
// each of these columns, with `Lanes` outputs side by side for SIMD.
class TrainingSet {
public:
    TrainingSet(SparseCells sparse, size_t width, const float* dense, size_t dense_width, ThreadPool& pool)
        : sparse_(sparse), dense_(dense), last_columns_(dense_width + 1), squares_(rows()) {
        reject_if(width + dense_width >= no_id, "too many columns");
        std::iota(last_columns_.begin(), last_columns_.end(), uint32_t(width));
        pool.blocks(rows(), 1024, [&](size_t begin, size_t end) {
            for (size_t row = begin; row < end; ++row) {
                require_below(sparse.columns.row(row), width);
                float sum = 0;
                for_each_part(row, [&](const uint32_t*, const float* values, size_t size) {
                    sum += std::transform_reduce(values, values + size, values, 0.0f);
                });
                squares_[row] = sum;
            }
        });
    }

    size_t rows() const { return sparse_.columns.rows(); }
    size_t columns() const { return size_t(last_columns_.end()[-1]) + 1; }

    template <size_t Lanes>
    std::array<float, Lanes> margins(size_t row, const float* weights) const {
        std::array<float, Lanes> sums{};
        for_each_part(row, [&](const uint32_t* ids, const float* values, size_t size) {
            std::array<float, Lanes> part{};
            if constexpr (Lanes == simd::row_multiple) {
                kernels_.weighted_sum(weights, ids, values, size, part.data());
            } else {
                // Two sums, so that an addition need not wait for the one before.
                std::array<float, Lanes> odd{};
                const auto add = [&](std::array<float, Lanes>& to, size_t at) {
#pragma omp simd
                    for (size_t lane = 0; lane < Lanes; ++lane)
                        to[lane] += weights[ids[at] * Lanes + lane] * values[at];
                };
                for (size_t at = 1; at < size; at += 2) add(part, at - 1), add(odd, at);
                if (size % 2) add(part, size - 1);
                for (size_t lane = 0; lane < Lanes; ++lane) part[lane] += odd[lane];
            }
            for (size_t lane = 0; lane < Lanes; ++lane) sums[lane] += part[lane];
        });
        return sums;
    }

    // The solver's arrays. All except `weights` have one row per example.
    struct Descent {
        float *weights, *duals;
        const float *targets, *costs;
        bool hinge;  // a margin beyond its target, which is 1 or -1, has no loss
    };

    // Minimizes |weights|^2 / 2 + sum(cost * error^2) over one row's duals (Hsieh et al. 2008). Returns the largest
    // projected gradient. If the duals are zero and stay zero, it is at most 0: minus the smallest excess of a margin.
    template <size_t Lanes>
    float step(size_t row, const Descent& descent) const {
        const auto found = margins<Lanes>(row, descent.weights);
        float moves[Lanes], violation = -INFINITY;
        for (size_t lane = 0, cell = row * Lanes; lane < Lanes; ++lane, ++cell) {
            const float dual = descent.duals[cell], target = descent.targets[cell], slack = 0.5f / descent.costs[cell];
            const float error = target - found[lane] - dual * slack;
            float moved = dual + error / (squares_[row] + slack);
            if (descent.hinge && moved * target < 0) moved = 0;
            violation = std::max(violation, descent.hinge && dual == 0 ? error * target : std::abs(error));
            moves[lane] = moved - dual;
            descent.duals[cell] = moved;
        }
        if (violation <= 0) return violation;
        for_each_part(row, [&](const uint32_t* ids, const float* values, size_t size) {
            if constexpr (Lanes == simd::row_multiple) {
                kernels_.weighted_move(descent.weights, ids, values, size, moves);
            } else {
                for (size_t at = 0; at < size; ++at) {
                    float *const cells = descent.weights + ids[at] * Lanes, value = values[at];
#pragma omp simd
                    for (size_t lane = 0; lane < Lanes; ++lane) cells[lane] += moves[lane] * value;
                }
            }
        });
        return violation;
    }

    // Rows are visited in random order, so each is prefetched in two stages: first its offsets, later its cells.
    void prefetch_offsets(size_t row) const {
        prefetch(&sparse_.columns.offsets[row]);
        prefetch(&squares_[row]);
    }
    void prefetch_cells(size_t row) const {
        const size_t first = size_t(sparse_.columns.offsets[row]), size = std::min<size_t>(sparse_.of(row).size(), 256);
        for (size_t at = first; at < first + size; at += 16) {
            prefetch(&sparse_.columns.values[at]);
            prefetch(&sparse_.values[at]);
        }
    }

private:
    // Calls use(columns, values, size) for the sparse cells, the dense ones and the constant.
    template <class Use>
    void for_each_part(size_t row, Use use) const {
        const size_t dense_width = last_columns_.size() - 1;
        const float one = 1;
        use(sparse_.columns.row(row).data(), sparse_.of(row).data(), sparse_.of(row).size());
        if (dense_width) use(last_columns_.data(), dense_ + row * dense_width, dense_width);
        use(&last_columns_[dense_width], &one, 1);
    }

    SparseCells sparse_;
    const float* dense_;
    Buffer<uint32_t> last_columns_;
    Buffer<float> squares_;
    const simd::TrainingKernels& kernels_ = simd::active().training;
};

// A model's sparse weight matrix, with one row per feature.
class Weights {
public:
    Weights(SparseCells cells, size_t outputs) : cells_(cells), outputs_(outputs) {
        require_below(cells.columns.values, outputs);
    }

    // Returns the product rows @ this. With `squared`, the rows' values are squared first.
    Buffer<double> multiply(const SparseCells& rows, bool squared, ThreadPool& pool) const {
        Buffer<double> out(rows.columns.rows() * outputs_);
        require_below(rows.columns.values, cells_.columns.rows());
        const auto starts = rows.columns.chunk_starts(std::max<size_t>((1 << 18) / outputs_, 1 << 12));
        pool.for_each(starts.size() - 1, [&](size_t part, size_t) {
            for (size_t row = starts[part]; row < starts[part + 1]; ++row) {
                double* const sums = out.data() + row * outputs_;
                std::fill_n(sums, outputs_, 0.0);
                const float* value = rows.of(row).data();
                for (const uint32_t column : rows.columns.row(row)) {
                    const double amount = squared ? double(*value) * *value : *value;
                    const float* weight = cells_.of(column).data();
                    for (const uint32_t output : cells_.columns.row(column)) sums[output] += amount * *weight++;
                    ++value;
                }
            }
        });
        return out;
    }

private:
    SparseCells cells_;
    size_t outputs_;
};

}  // namespace lexarray
