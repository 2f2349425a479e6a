// Skip-gram and fastText. A window shares its noise words, so that its step is a small matrix product.
#pragma once

#include "learning/word2vec_steps.hpp"

namespace lexarray {

class SkipGram : public Word2VecSteps {
public:
    SkipGram(const Word2Vec& model, Random random, Crew& crew)
        : Word2VecSteps(model, random, crew), scratch_(model.parts ? 2 * ring() * stride_ + simd::row_multiple : 0) {}

    // Trains on the tokens at [first, last) of the corpus.
    void train(size_t first, size_t last, float rate) {
        words_.clear();
        thin(first, last, [&](size_t start, size_t begin, size_t end) { train_text(start, begin, end, rate); });
    }

private:
    size_t ring() const { return 2 * model_.window + 1; }

    void train_text(size_t start, size_t begin, size_t end, float rate) {
        const size_t window = model_.window;
        size_t entered = start, left = start;
        draw_targets(words_[begin], next_targets_);
        for (size_t centre = begin; centre < end; ++centre) {
            for (; left + window < centre; ++left) leave(left);
            for (; entered < std::min(centre + window + 1, words_.size()); ++entered) enter(entered);
            std::swap(targets_, next_targets_);
            if (centre + 1 < end) draw_targets(words_[centre + 1], next_targets_);

            const size_t reach = 1 + random_.below(window);
            context_.clear();
            for (size_t at = centre - std::min(centre - start, reach); at < std::min(centre + reach + 1, entered); ++at)
                if (at != centre) context_.push_back(vector_at(at));
            predict(context_.view(), targets_.view(), nullptr, rate);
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
        return model_.parts ? aligned(scratch_) + at % ring() * 2 * stride_ : model_.inputs.row(words_[at]);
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

    Buffer<float> scratch_;
    Buffer<float*> context_, rows_, targets_, next_targets_;
};

}  // namespace lexarray
