// What skip-gram and CBOW share: the model, the thinning of frequent words, and the step with its loss.
#pragma once

#include <cmath>
#include <optional>

#include "base/crew.hpp"
#include "learning/matrix.hpp"
#include "learning/random.hpp"

namespace lexarray {

struct Word2Vec {
    Ragged corpus;
    Matrix inputs, outputs;
    std::optional<Ragged> parts;   // for each word, the input rows whose mean is its vector
    std::span<const double> keep;  // for each word, the chance that an occurrence is trained on
    Sampler noise;
    size_t window, negatives;
    bool cbow;
};

class Word2VecSteps {
public:
    Word2VecSteps(const Word2Vec& model, Random random, Crew& crew)
        : model_(model), stride_(model.inputs.stride), random_(random), crew_(crew) {}

    double loss() const { return loss_ + std::log(exp_loss_); }
    size_t predictions() const { return predictions_; }

protected:
    // For each text in [first, last) of the corpus, appends the words that stay to `words_`, with the context that
    // lies beyond that range. Calls use(text's start, begin, end) with their places, unless there is nothing to learn.
    template <class Use>
    void thin(size_t first, size_t last, Use use) {
        const auto offsets = model_.corpus.offsets;
        const size_t window = model_.window;
        for (auto text_end = std::upper_bound(offsets.begin(), offsets.end(), int64_t(first)); first < last;
             first = size_t(*text_end++)) {
            const size_t start = words_.size(), stop = std::min(last, size_t(*text_end));
            for (size_t at = first; at > size_t(text_end[-1]) && words_.size() < start + window;) sample(--at);
            std::reverse(words_.begin() + start, words_.end());
            const size_t begin = words_.size();
            for (size_t at = first; at < stop; ++at) sample(at);
            const size_t end = words_.size();
            for (size_t at = stop; at < size_t(*text_end) && words_.size() < end + window;) sample(at++);
            if (begin < end && words_.size() >= start + 2) use(start, begin, end);
        }
    }

    // The first of the `targets` is the true one. With `truths`, each input has its own in that place.
    void predict(std::span<float* const> inputs, std::span<float* const> targets, float* const* truths, float rate) {
        double exp_losses[simd::max_inputs];
        for (size_t in = 0; in < inputs.size(); in += simd::max_inputs)
            for (size_t out = 0; out < targets.size(); out += simd::max_outputs) {
                const size_t count = std::min(simd::max_inputs, inputs.size() - in);
                kernels_.contrast({&inputs[in], count, &targets[out], std::min(simd::max_outputs, targets.size() - out),
                                   out == 0, truths ? truths + in : nullptr, stride_, rate},
                                  exp_losses);
                for (size_t at = 0; at < count; ++at)
                    if ((exp_loss_ *= exp_losses[at]) > 1e250) loss_ += std::log(std::exchange(exp_loss_, 1.0));
            }
        predictions_ += inputs.size();
        if (++steps_ % 256 == 0) crew_.poll();
    }

    void average(std::span<float* const> rows, float* mean) const {
        kernels_.average(rows.data(), rows.size(), stride_, mean);
    }
    void spread(float* mean, std::span<float* const> rows) const {
        kernels_.spread(mean, rows.data(), rows.size(), stride_);
    }

    // The first whole cache line.
    static float* aligned(Buffer<float>& cells) {
        return cells.data() + (0 - reinterpret_cast<uintptr_t>(cells.data())) % 64 / sizeof(float);
    }

    const Word2Vec& model_;
    size_t stride_;
    Random random_;
    Buffer<uint32_t> words_;

private:
    void sample(size_t at) {
        const uint32_t word = model_.corpus.values[at];
        if (word >= model_.keep.size()) throw std::invalid_argument("an id lies outside the vocabulary");
        words_.push_back(word);
        words_.resize(words_.size() - (random_.bits() * 0x1p-32 >= model_.keep[word]));
    }

    const simd::TrainingKernels& kernels_ = simd::active().training;
    Crew& crew_;
    double loss_ = 0, exp_loss_ = 1;
    size_t predictions_ = 0, steps_ = 0;
};

}  // namespace lexarray
