// CBOW. One of its steps is too small to keep a core busy, so several go together and share their noise words.
// They lie far apart in the corpus, since sharing among neighbours gives worse vectors.
#pragma once

#include "learning/word2vec_steps.hpp"

namespace lexarray {

class Cbow : public Word2VecSteps {
public:
    Cbow(const Word2Vec& model, Random random, Crew& crew)
        : Word2VecSteps(model, random, crew), means_(lanes * 2 * stride_ + simd::row_multiple) {
        draw_noise();
    }

    // Trains on the tokens at [first, last) of the corpus.
    void train(size_t first, size_t last, float rate) {
        words_.clear();
        windows_.clear();
        thin(first, last, [&](size_t start, size_t begin, size_t end) {
            for (size_t centre = begin; centre < end; ++centre) {
                const size_t reach = 1 + random_.below(model_.window);
                windows_.push_back(
                    {centre - std::min(centre - start, reach), centre, std::min(centre + reach + 1, words_.size())});
            }
        });
        const size_t apart = (windows_.size() + lanes - 1) / lanes;
        for (size_t at = 0; at < apart; ++at) step(at, apart, rate);
    }

private:
    static constexpr size_t lanes = 8;
    struct Window {
        size_t first, centre, last;
    };

    void step(size_t first, size_t apart, float rate) {
        float *means[lanes], *truths[lanes], *mean = aligned(means_);
        size_t count = 0;
        for (size_t at = first; at < windows_.size(); at += apart, mean += 2 * stride_) {
            const Window& window = windows_[at];
            model_.outputs.fetch(words_[std::min(window.centre + 1, words_.size() - 1)]);
            model_.inputs.fetch(words_[std::min(window.centre + model_.window + 1, words_.size() - 1)]);
            Buffer<float*>& context = contexts_[count];
            context.resize(window.last - window.first - 1);
            for (size_t place = window.first; place + 1 < window.last; ++place)
                context[place - window.first] = model_.inputs.row(words_[place + (place >= window.centre)]);
            average(context.view(), means[count] = mean);
            truths[count++] = model_.outputs.row(words_[window.centre]);
        }
        std::swap(targets_, next_targets_);
        draw_noise();
        predict({means, count}, targets_.view(), truths, rate);
        for (size_t lane = 0; lane < count; ++lane) spread(means[lane], contexts_[lane].view());
    }

    // One step early, so that their rows arrive while the current step computes.
    void draw_noise() {
        next_targets_.resize(model_.negatives + 1);
        next_targets_[0] = nullptr;
        for (size_t at = 1; at <= model_.negatives; ++at) {
            const uint32_t word = model_.noise.draw(random_);
            model_.outputs.fetch(word);
            next_targets_[at] = model_.outputs.row(word);
        }
    }

    Buffer<float> means_;
    Buffer<Window> windows_;
    Buffer<float*> contexts_[lanes], targets_, next_targets_;
};

}  // namespace lexarray
