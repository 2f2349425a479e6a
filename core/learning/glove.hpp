// Fits word . context + biases to the logarithm of each pair's count, with AdaGrad.
//
// The biases ride in the vectors: a word ends in (bias, 1) and a context in (1, bias), so one dot
// product gives the whole prediction. Threads update the matrices without locks.
#pragma once

#include <cmath>

#include "learning/cooccurrence.hpp"

namespace lexarray {

struct Glove {
    Matrix words, contexts;  // a row is a vector, then its sums of squared gradients
    size_t dimensions;
    float x_max, rate;
};

// Trains on each pair with `first` as the word, or if `mirrored` with `second`. Returns the summed
// loss and the number of steps.
inline std::pair<double, size_t> train_glove(const Glove& model, std::span<const WordPair> pairs, bool mirrored,
                                             Crew& crew) {
    const size_t stride = model.words.stride / 2, dimensions = model.dimensions;
    if (model.contexts.stride != 2 * stride || stride % simd::row_multiple || dimensions + 2 > stride)
        throw std::invalid_argument("the matrices do not fit the dimensions");
    std::vector<float> word_trainable(stride, 0.0f);
    std::fill_n(word_trainable.begin(), dimensions, 1.0f);
    std::vector<float> context_trainable = word_trainable;
    word_trainable[dimensions] = context_trainable[dimensions + 1] = 1;

    const simd::TrainingKernels& kernels = simd::active().training;
    const auto word = mirrored ? &WordPair::second : &WordPair::first;
    const auto context = mirrored ? &WordPair::first : &WordPair::second;
    std::pair<double, size_t> total{0, 0};
    std::mutex adding;
    crew.split(pairs.size(), 1 << 14, [&](size_t begin, size_t end) {
        double loss = 0;
        size_t steps = 0;
        for (size_t at = begin; at < end; ++at) {
            const WordPair &pair = pairs[at], &soon = pairs[std::min(at + 2, end - 1)];
            if (std::max(soon.second, pair.second) >= std::min(model.words.rows, model.contexts.rows))
                throw std::invalid_argument("a pair lies outside the vocabulary");
            model.words.fetch(soon.*word);
            model.contexts.fetch(soon.*context);
            if (mirrored && pair.first == pair.second) continue;
            const float root = std::sqrt(std::min(pair.count / model.x_max, 1.0f));
            const float weight = root * std::sqrt(root);  // the paper's power of 3/4
            const float difference =
                kernels.regress(model.words.row(pair.*word), model.contexts.row(pair.*context), word_trainable.data(),
                                context_trainable.data(), stride, std::log(pair.count), weight, model.rate);
            loss += 0.5 * weight * difference * difference;
            if (++steps % 4096 == 0) crew.poll();
        }
        std::lock_guard lock(adding);
        total = {total.first + loss, total.second + steps};
    });
    return total;
}

}  // namespace lexarray
