// One LSTM layer in one or both directions, and the maximum of each unit over a text. No text is padded.
#pragma once

#include "neural/projection.hpp"

namespace lexarray {

class PooledLstm {
public:
    // `recurrent` is (directions * 4 * units, units), and `maxima` is (texts, directions * units). An empty text's are
    // left as they are. Unless `for_backward`, only two steps are kept in memory.
    void forward(const LayerInput& in, const float* recurrent, size_t units, bool for_backward, float* maxima,
                 ThreadPool& pool) {
        split(in, units, pool);
        const Scratch& projected = projection_.forward(in, pool);
        const simd::NetworkKernels& kernels = simd::active().networks;
        pool.for_each(tasks_.size(), [&](size_t at, size_t) {
            Task& task = tasks_[at];
            task.weights.assign_transposed(recurrent + task.direction * 4 * units * units, 4 * units, units);
            size_t n_records = 0;
            for (const Block& block : task.blocks)
                for (const size_t text : block) n_records += in.texts.row(text).size();
            task.records.resize(for_backward ? n_records : 2 * block_size, simd::lstm_parts * units);
            size_t first = 0;
            for (const Block& block : task.blocks)
                for (size_t step = 0, before = 0, count; (count = active(in, block, step)); ++step) {
                    pool.poll();
                    in.multiply({count, 4 * units, step ? units : 0,
                                 task.records.row(before) + simd::lstm_state * units, task.records.stride, 1,
                                 task.weights.row(0), task.weights.stride, task.records.row(first), task.records.stride,
                                 false});
                    for (size_t row = 0; row < count; ++row) {
                        if (row + 1 < count)
                            prefetch_floats(gates_of(projected, in, task, block[row + 1], step), 4 * units);
                        float* const record = task.records.row(first + row);
                        const size_t cell = (block[row] * directions_ + task.direction) * units;
                        kernels.lstm_forward(gates_of(projected, in, task, block[row], step),
                                             step ? task.records.row(before + row) : zeros_.data(), units, record);
                        kernels.update_maxima(record + simd::lstm_state * units, zeros_.data(), zeros_.data(), units,
                                              int32_t(step), maxima + cell, positions_.data() + cell);
                    }
                    before = std::exchange(first, for_backward ? first + count : block_size - first);
                }
            task.n_records = first;
        });
    }

    // Follows a `forward` with the same arguments. Adds to `out` and `by_recurrent`.
    void backward(const LayerInput& in, const float* recurrent, const float* by_maxima, const LayerGradients& out,
                  float* by_recurrent, ThreadPool& pool) {
        const simd::NetworkKernels& kernels = simd::active().networks;
        const size_t units = units_;
        by_projected_.resize(tasks_.size() / directions_);
        for (Scratch& part : by_projected_) part.resize(in.tokens, in.width);
        pool.for_each(tasks_.size(), [&](size_t at, size_t) {
            Task& task = tasks_[at];
            const Scratch& by_projected = by_projected_[at / directions_];
            for (size_t id = 0; id < in.tokens; ++id)
                std::fill_n(by_projected.row(id) + task.direction * 4 * units, 4 * units, 0.0f);
            task.weights.assign(recurrent + task.direction * 4 * units * units, 4 * units, units);
            task.by_weights.zero(4 * units, units);
            task.by_gates.resize(block_size, 4 * units);
            size_t first = task.n_records;
            for (auto block = task.blocks.rbegin(); block != task.blocks.rend(); ++block) {
                task.by_states.zero(block_size, 2 * units);  // and by the cells
                for (size_t step = in.texts.row(block->front()).size(); step-- > 0;) {
                    pool.poll();
                    const size_t count = active(in, *block, step);
                    first -= count;
                    const size_t before = step ? first - active(in, *block, step - 1) : 0;
                    for (size_t row = 0; row < count; ++row) {
                        const size_t text = (*block)[row], cell = (text * directions_ + task.direction) * units;
                        if (row + 1 < count)
                            prefetch_floats(gates_of(by_projected, in, task, (*block)[row + 1], step), 4 * units);
                        float* const state = task.by_states.row(row);
                        kernels.add_at_maxima(by_maxima + cell, positions_.data() + cell, units, int32_t(step), state);
                        kernels.lstm_backward(task.records.row(first + row),
                                              step ? task.records.row(before + row) : zeros_.data(), units,
                                              {state, state + units, task.by_gates.row(row),
                                               gates_of(by_projected, in, task, text, step)});
                    }
                    if (step == 0) break;
                    in.multiply({count, units, 4 * units, task.by_gates.row(0), task.by_gates.stride, 1,
                                 task.weights.row(0), task.weights.stride, task.by_states.row(0), task.by_states.stride,
                                 false});
                    in.multiply({4 * units, units, count, task.by_gates.row(0), 1, task.by_gates.stride,
                                 task.records.row(before) + simd::lstm_state * units, task.records.stride,
                                 task.by_weights.row(0), task.by_weights.stride, true});
                }
            }
        });
        for (const Task& task : tasks_)
            for (size_t at = 0; at < 4 * units; ++at)
                Projection::add(task.by_weights.row(at), units,
                                by_recurrent + (task.direction * 4 * units + at) * units);
        projection_.backward(in, by_projected_, out, pool);
    }

private:
    using Block = std::vector<size_t>;  // texts that are stepped through together, the longest first

    // One direction of some blocks. It has its own gradients, so that threads share nothing that they write.
    struct Task {
        size_t direction = 0, n_records = 0;
        std::vector<Block> blocks;
        Scratch weights, records, by_weights, by_gates, by_states;
    };

    static constexpr size_t block_size = 72, min_texts_per_task = 12;

    void split(const LayerInput& in, size_t units, ThreadPool& pool) {
        units_ = units, directions_ = in.width / (4 * units);
        zeros_.assign(simd::lstm_parts * units, 0);
        positions_.assign(in.texts.rows() * directions_ * units, 0);
        Block order(in.texts.rows());
        std::iota(order.begin(), order.end(), 0);
        std::stable_sort(order.begin(), order.end(),
                         [&](size_t a, size_t b) { return in.texts.row(a).size() > in.texts.row(b).size(); });
        const size_t shards =
            std::max<size_t>(std::min(pool.size() / directions_, order.size() / min_texts_per_task), 1);
        tasks_.resize(shards * directions_);
        for (size_t at = 0; at < tasks_.size(); ++at) {
            Task& task = tasks_[at];
            task.direction = at % directions_;
            task.blocks.clear();
            for (size_t rank = at / directions_; rank < order.size(); rank += shards) {
                if (task.blocks.empty() || task.blocks.back().size() == block_size) task.blocks.emplace_back();
                task.blocks.back().push_back(order[rank]);
            }
        }
    }

    static void prefetch_floats(const float* values, size_t size) {
        for (size_t at = 0; at < size; at += simd::row_multiple) prefetch(values + at);
    }

    // How many of the block's texts have a token at this step.
    static size_t active(const LayerInput& in, const Block& block, size_t step) {
        const auto has_token = [&](size_t text) { return in.texts.row(text).size() > step; };
        return size_t(std::partition_point(block.begin(), block.end(), has_token) - block.begin());
    }

    float* gates_of(const Scratch& table, const LayerInput& in, const Task& task, size_t text, size_t step) const {
        const auto ids = in.texts.row(text);
        return table.row(ids[task.direction ? ids.size() - 1 - step : step]) + task.direction * 4 * units_;
    }

    size_t units_ = 0, directions_ = 1;
    Projection projection_;
    std::vector<Task> tasks_;
    std::vector<Scratch> by_projected_;
    std::vector<float> zeros_;
    std::vector<int32_t> positions_;  // the step of each maximum
};

}  // namespace lexarray
