// Skip-gram, CBOW and fastText by negative sampling. All three are one step, simd::Contrast, on
// different input rows. A window shares its negatives, so that step is a small matrix product.
// Threads update the shared matrices without locks, as in every word2vec.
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

class Word2VecWorker {
public:
    Word2VecWorker(const Word2Vec& model, Random random, Crew& crew)
        : model_(model),
          stride_(model.inputs.stride),
          random_(random),
          crew_(crew),
          scratch_((model.parts ? 2 * ring() : 2) * stride_) {}

    // Trains on the tokens at [first, last) of the corpus. Their windows reach beyond that range.
    void train(size_t first, size_t last, float rate) {
        const auto offsets = model_.corpus.offsets;
        auto end = std::upper_bound(offsets.begin(), offsets.end(), int64_t(first));
        for (; first < last; first = size_t(*end++))
            train_text(size_t(end[-1]), first, std::min(last, size_t(*end)), size_t(*end), rate);
    }

    double loss() const { return loss_ + std::log(exp_loss_); }
    size_t predictions() const { return predictions_; }

private:
    size_t ring() const { return 2 * model_.window + 1; }

    void sample(size_t at) {
        const uint32_t word = model_.corpus.values[at];
        words_.push_back(word);
        words_.resize(words_.size() - (random_.bits() * 0x1p-32 >= model_.keep[word]));
    }

    void train_text(size_t text_begin, size_t first, size_t last, size_t text_end, float rate) {
        const size_t window = model_.window;
        words_.clear();
        for (size_t at = first; at > text_begin && words_.size() < window;) sample(--at);
        std::reverse(words_.begin(), words_.end());
        const size_t begin = words_.size();
        for (size_t at = first; at < last; ++at) sample(at);
        const size_t end = words_.size();
        for (size_t at = last; at < text_end && words_.size() < end + window;) sample(at++);
        if (begin == end || words_.size() < 2) return;

        size_t entered = 0, left = 0;
        draw_targets(words_[begin], next_targets_);
        for (size_t centre = begin; centre < end; ++centre) {
            for (; left + window < centre; ++left) leave(left);
            for (; entered < std::min(centre + window + 1, words_.size()); ++entered) enter(entered);
            std::swap(targets_, next_targets_);
            if (centre + 1 < end) draw_targets(words_[centre + 1], next_targets_);

            const size_t reach = 1 + random_.below(window);
            context_.clear();
            for (size_t at = centre - std::min(centre, reach); at < std::min(centre + reach + 1, entered); ++at)
                if (at != centre) context_.push_back(vector_at(at));
            model_.cbow ? predict_from_mean(rate) : predict(context_.view(), rate);
            if (++steps_ % 256 == 0) crew_.poll();
        }
        for (; left < entered; ++left) leave(left);
    }

    // Drawn one step early, so that their rows arrive while the current step computes.
    void draw_targets(uint32_t word, Buffer<float*>& targets) {
        targets.clear();
        for (size_t index = 0; index <= model_.negatives; ++index) {
            const uint32_t target = index == 0 ? word : model_.noise.draw(random_);
            if (index > 0 && target == word) continue;
            model_.outputs.fetch(target);
            targets.push_back(model_.outputs.row(target));
        }
    }

    // With character n-grams, a word's mean is formed once as it enters the window and trained there; when it
    // leaves, each of its rows moves as far as the mean did.
    float* vector_at(size_t at) {
        return model_.parts ? &scratch_[at % ring() * 2 * stride_] : model_.inputs.row(words_[at]);
    }

    std::span<float* const> part_rows(size_t at) {
        rows_.clear();
        for (const uint32_t row : model_.parts->row(words_[at])) rows_.push_back(model_.inputs.row(row));
        return rows_.view();
    }

    void enter(size_t at) {
        if (!model_.parts) return model_.inputs.fetch(words_[std::min(at + 1, words_.size() - 1)]);
        average(part_rows(at), vector_at(at));
        if (at + 1 < words_.size())
            for (const uint32_t row : model_.parts->row(words_[at + 1])) model_.inputs.fetch(row);
    }

    void leave(size_t at) {
        if (model_.parts) spread(vector_at(at), part_rows(at));
    }

    void predict_from_mean(float rate) {
        float* mean = scratch_.data();
        average(context_.view(), mean);
        predict({&mean, 1}, rate);
        spread(mean, context_.view());
    }

    void average(std::span<float* const> rows, float* mean) const {
        kernels_.average(rows.data(), rows.size(), stride_, mean);
    }
    void spread(const float* mean, std::span<float* const> rows) const {
        kernels_.spread(mean, rows.data(), rows.size(), stride_);
    }

    void predict(std::span<float* const> inputs, float rate) {
        double exp_losses[simd::max_inputs];
        for (size_t in = 0; in < inputs.size(); in += simd::max_inputs)
            for (size_t out = 0; out < targets_.size(); out += simd::max_outputs) {
                const size_t count = std::min(simd::max_inputs, inputs.size() - in);
                kernels_.contrast({&inputs[in], count, &targets_[out],
                                   std::min(simd::max_outputs, targets_.size() - out), out == 0, stride_, rate},
                                  exp_losses);
                for (size_t at = 0; at < count; ++at)
                    if ((exp_loss_ *= exp_losses[at]) > 1e250) loss_ += std::log(std::exchange(exp_loss_, 1.0));
            }
        predictions_ += inputs.size();
    }

    const Word2Vec& model_;
    const simd::TrainingKernels& kernels_ = simd::active().training;
    size_t stride_;
    Random random_;
    Crew& crew_;
    Buffer<float> scratch_;
    Buffer<uint32_t> words_;
    Buffer<float*> context_, rows_, targets_, next_targets_;
    double loss_ = 0, exp_loss_ = 1;
    size_t predictions_ = 0, steps_ = 0;
};

// Trains on the pieces of the corpus that begin at `starts`, each `piece` tokens long, with the rate
// falling from `first_rate` to `last_rate`. Returns the summed loss and the number of predictions.
inline std::pair<double, size_t> train_word2vec(const Word2Vec& model, std::span<const int64_t> starts, size_t piece,
                                                float first_rate, float last_rate, uint64_t seed, Crew& crew) {
    const size_t tokens = model.corpus.values.size(), parts = crew.share(starts.size(), 8);
    std::vector<std::pair<double, size_t>> results(parts);
    std::atomic<size_t> next{0};
    crew.each(parts, [&](size_t part, size_t) {
        Word2VecWorker worker(model, Random(seed, part), crew);
        for (size_t at; (at = next++) < starts.size();) {
            const size_t first = std::min(size_t(starts[at]), tokens);
            worker.train(first, first + std::min(piece, tokens - first),
                         std::lerp(first_rate, last_rate, float(at) / float(starts.size())));
        }
        results[part] = {worker.loss(), worker.predictions()};
    });
    std::pair<double, size_t> total{0, 0};
    for (const auto& [loss, predictions] : results) total = {total.first + loss, total.second + predictions};
    return total;
}

}  // namespace lexarray
