// Skip-gram, CBOW and fastText by negative sampling. All three are one step, simd::Contrast, on different rows.
// Threads update the shared matrices without locks, as in every word2vec.
#pragma once

#include "learning/cbow.hpp"
#include "learning/skipgram.hpp"

namespace lexarray {

// Trains on the pieces of the corpus that begin at `starts`, each `piece` tokens long, with the rate
// falling from `first_rate` to `last_rate`. Returns the summed loss and the number of predictions.
inline std::pair<double, size_t> train_word2vec(const Word2Vec& model, std::span<const int64_t> starts, size_t piece,
                                                float first_rate, float last_rate, uint64_t seed, Crew& crew) {
    const size_t tokens = model.corpus.values.size(), parts = crew.share(starts.size(), 8);
    std::vector<std::pair<double, size_t>> results(parts);
    std::atomic<size_t> next{0};
    const auto work = [&](auto&& worker) {
        for (size_t at; (at = next++) < starts.size();) {
            const size_t first = std::min(size_t(starts[at]), tokens);
            worker.train(first, first + std::min(piece, tokens - first),
                         std::lerp(first_rate, last_rate, float(at) / float(starts.size())));
        }
        return std::pair(worker.loss(), worker.predictions());
    };
    crew.each(parts, [&](size_t part, size_t) {
        const Random random(seed, part);
        results[part] = model.cbow ? work(Cbow(model, random, crew)) : work(SkipGram(model, random, crew));
    });
    std::pair<double, size_t> total{0, 0};
    for (const auto& [loss, predictions] : results) total = {total.first + loss, total.second + predictions};
    return total;
}

}  // namespace lexarray
