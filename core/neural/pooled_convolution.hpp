// One convolution over three tokens, and the maximum of each channel over a text. No text is padded.
#pragma once

#include "neural/projection.hpp"

namespace lexarray {

// The layer's weights are those for the previous token, for the token itself, and for the next.
class PooledConvolution {
public:
    // `maxima` is (texts, channels). An empty text's are left as they are.
    void forward(const LayerInput& in, float* maxima, ThreadPool& pool) {
        const size_t channels = in.width / 3;
        const Scratch& projected = projection_.forward(in, pool);
        const std::vector<float> zeros(channels);
        positions_.assign(in.texts.rows() * channels, 0);
        pool.blocks(in.texts.rows(), 8, [&](size_t begin, size_t end) {
            for (size_t text = begin; text < end; ++text) {
                const auto ids = in.texts.row(text);
                const auto term = [&](size_t at, size_t tap) {  // before the start, `at` wraps around
                    return at < ids.size() ? projected.row(ids[at]) + tap * channels : zeros.data();
                };
                for (size_t at = 0; at < ids.size(); ++at)
                    simd::active().networks.update_maxima(term(at - 1, 0), term(at, 1), term(at + 1, 2), channels,
                                                          int32_t(at), maxima + text * channels,
                                                          positions_.data() + text * channels);
            }
        });
    }

    // Follows a `forward` with the same input. Only the three tokens at a maximum have a gradient.
    void backward(const LayerInput& in, const float* by_maxima, const LayerGradients& out, ThreadPool& pool) {
        const size_t channels = in.width / 3, line = simd::row_multiple;
        by_projected_.resize(in.tokens, in.width);
        pool.split(in.tokens, 256, [&](size_t begin, size_t end) {
            std::fill(by_projected_.row(begin), by_projected_.row(end), 0.0f);
        });
        pool.split(channels / line, 1, [&](size_t begin, size_t end) {
            for (size_t text = 0; text < in.texts.rows(); ++text) {
                const auto ids = in.texts.row(text);
                for (size_t channel = begin * line; channel < end * line; ++channel) {
                    const size_t cell = text * channels + channel;
                    for (size_t tap = 0; tap < 3 && by_maxima[cell] != 0; ++tap)
                        if (const size_t at = size_t(positions_[cell]) + tap - 1; at < ids.size())
                            by_projected_.row(ids[at])[tap * channels + channel] += by_maxima[cell];
                }
            }
        });
        projection_.backward(in, {&by_projected_, 1}, out, pool);
    }

private:
    Projection projection_;
    Scratch by_projected_;
    std::vector<int32_t> positions_;
};

}  // namespace lexarray
