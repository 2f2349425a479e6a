// Mean pooling for static embedding models: each text's vector is the mean of its tokens' rows.
#pragma once

#include "base/ragged.hpp"
#include "simd/kernels.hpp"

namespace lexarray {

struct TokenRows {
    const uint8_t* table;
    size_t table_rows, dimensions, cell_bytes;
    std::span<const uint32_t> rows;  // for each token, or no_id if it is left out
    std::span<const float> weights;  // for each token
};

// Uses only a text's first `max_tokens` tokens. A text with no tokens gets zeros.
inline Buffer<float> mean_table_rows(const Ragged& texts, size_t max_tokens, const TokenRows& model, ThreadPool& pool) {
    // Each block is summed in floats, and the blocks in doubles, so that a long text loses no precision.
    constexpr size_t block = 256;
    const size_t dimensions = model.dimensions;
    const auto sum_rows = simd::active().training.sum_table_rows;
    Buffer<float> means(texts.rows() * dimensions);
    const std::vector<size_t> starts = texts.chunk_starts(1 << 14);
    pool.for_each(starts.size() - 1, [&](size_t part, size_t) {
        Buffer<float> sum(dimensions);
        Buffer<double> total(dimensions);
        const uint8_t* rows[block];
        float weights[block];
        for (size_t text = starts[part]; text < starts[part + 1]; ++text) {
            const auto ids = texts.row(text).first(std::min(max_tokens, texts.row(text).size()));
            require_below(ids, model.rows.size());
            std::ranges::fill(total, 0.0);
            size_t count = 0;
            for (size_t first = 0; first < ids.size(); first += block) {
                size_t size = 0;
                for (const uint32_t id : ids.subspan(first, std::min(block, ids.size() - first))) {
                    if (model.rows[id] >= model.table_rows) continue;
                    rows[size] = model.table + model.rows[id] * dimensions * model.cell_bytes;
                    weights[size++] = model.weights[id];
                }
                sum_rows({rows, weights, size, dimensions, model.cell_bytes}, sum.data());
                for (size_t at = 0; at < dimensions; ++at) total[at] += sum[at];
                count += size;
                if (first % (64 * block) == 63 * block) pool.poll();
            }
            const double scale = count ? 1 / double(count) : 0;
            for (size_t at = 0; at < dimensions; ++at) means[text * dimensions + at] = float(total[at] * scale);
        }
    });
    return means;
}

}  // namespace lexarray
