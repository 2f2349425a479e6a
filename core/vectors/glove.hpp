// GloVe: fits word . context + biases to the logarithm of each pair's count, with AdaGrad. The biases are part of the
// vectors: a word ends in (bias, 1) and a context in (1, bias), so one dot product gives the whole prediction.
#pragma once

#include "vectors/matrix.hpp"
#include "vectors/random.hpp"

namespace lexarray {

// A co-occurrence count, to which a neighbor at distance d adds 1 / d. By symmetry, only first <= second is kept.
struct WordPair {
    uint32_t first, second;
    float count;
};

// Visits each word's occurrences together, so that its row is summed in a dense array and no hash
// table of pairs is needed. The pairs come back shuffled, the same way for any number of threads.
inline Buffer<WordPair> count_pairs(const Ragged& corpus, size_t words, size_t window, uint64_t seed,
                                    ThreadPool& pool) {
    require_below(corpus.values, words);
    Buffer<uint32_t> stream(1, no_id);  // the corpus with no_id around each text
    for (size_t row = 0; row < corpus.rows(); ++row) {
        stream.append(corpus.row(row).data(), corpus.row(row).size());
        stream.push_back(no_id);
    }
    std::vector<size_t> starts(words + 2, 0);
    for (const uint32_t word : corpus.values) ++starts[word + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    Buffer<const uint32_t*> positions(corpus.values.size());
    for (const uint32_t& word : stream)
        if (word != no_id) positions[starts[word + 1]++] = &word;
    std::vector<double> distance_weights(window + 1);
    for (size_t distance = 1; distance <= window; ++distance) distance_weights[distance] = 1.0 / double(distance);

    std::vector<Buffer<WordPair>> rows(words);
    std::atomic<size_t> next{0};
    pool.for_each(pool.threads_for(positions.size(), 1 << 16), [&](size_t, size_t) {
        Buffer<double> sums(words, 0.0);
        Buffer<uint32_t> seen(words + 1);
        for (size_t word; (word = next++) < words;) {
            size_t distinct = 0;
            for (size_t at = starts[word]; at < starts[word + 1]; ++at) {
                prefetch(positions[std::min(at + 8, positions.size() - 1)]);
                for (const ptrdiff_t side : {-1, 1})
                    for (size_t distance = 1; distance <= window; ++distance) {
                        const uint32_t other = positions[at][side * ptrdiff_t(distance)];
                        if (other == no_id) break;
                        seen[distinct] = other;
                        distinct += sums[other] == 0;
                        sums[other] += distance_weights[distance];
                    }
                if (at % 4096 == 0) pool.poll();
            }
            for (const uint32_t other : seen.view().first(distinct))
                if (const double sum = std::exchange(sums[other], 0.0); other <= word)
                    rows[word].push_back({other, uint32_t(word), float(sum)});
        }
    });

    Buffer<WordPair> pairs;
    for (Buffer<WordPair>& row : rows) {
        const Buffer<WordPair> taken = std::move(row);
        pairs.append(taken.data(), taken.size());
    }
    Random random(seed, 0);
    for (size_t left = pairs.size(); left > 1; --left) {
        std::swap(pairs[left - 1], pairs[random.below(left)]);
        if (left % 65536 == 0) pool.poll();
    }
    return pairs;
}

struct Glove {
    Matrix words, contexts;  // a row is a vector, then its sums of squared gradients
    size_t dimensions;
    float x_max, rate;
};

// Trains on each pair with `first` as the word, or if `mirrored` with `second`. The `blocks` of pairs, given by their
// offsets, are trained in parallel and must share no row. Returns the summed loss and the number of steps.
inline std::pair<double, size_t> train_glove(const Glove& model, std::span<const WordPair> pairs,
                                             std::span<const int64_t> blocks, bool mirrored, ThreadPool& pool) {
    bug_if(
        blocks.empty() || blocks.front() < 0 || size_t(blocks.back()) > pairs.size() || !std::ranges::is_sorted(blocks),
        "the blocks do not fit the pairs");
    const size_t stride = model.words.stride / 2, dimensions = model.dimensions;
    bug_if(model.contexts.stride != 2 * stride || stride % simd::row_multiple || dimensions + 2 > stride,
           "the matrices do not fit the dimensions");
    std::vector<float> word_trainable(stride, 0.0f);
    std::fill_n(word_trainable.begin(), dimensions, 1.0f);
    std::vector<float> context_trainable = word_trainable;
    word_trainable[dimensions] = context_trainable[dimensions + 1] = 1;

    const simd::TrainingKernels& kernels = simd::active().training;
    const auto word = mirrored ? &WordPair::second : &WordPair::first;
    const auto context = mirrored ? &WordPair::first : &WordPair::second;
    std::vector<std::pair<double, size_t>> results(blocks.size() - 1);
    pool.for_each(results.size(), [&](size_t block, size_t) {
        double loss = 0;
        size_t steps = 0;
        for (auto at = size_t(blocks[block]), end = size_t(blocks[block + 1]); at < end; ++at) {
            const WordPair &pair = pairs[at], &ahead = pairs[std::min(at + 2, end - 1)];
            bug_if(std::max(ahead.second, pair.second) >= std::min(model.words.rows, model.contexts.rows),
                   "a pair lies outside the vocabulary");
            model.words.prefetch_row(ahead.*word);
            model.contexts.prefetch_row(ahead.*context);
            if (mirrored && pair.first == pair.second) continue;
            const float root = std::sqrt(std::min(pair.count / model.x_max, 1.0f));
            const float weight = root * std::sqrt(root);  // the paper's power of 3/4
            const float difference = kernels.glove_step(model.words.row(pair.*word), model.contexts.row(pair.*context),
                                                        word_trainable.data(), context_trainable.data(), stride,
                                                        std::log(pair.count), weight, model.rate);
            loss += 0.5 * weight * difference * difference;
            if (++steps % 4096 == 0) pool.poll();
        }
        results[block] = {loss, steps};
    });
    std::pair<double, size_t> total{0, 0};
    for (const auto& [loss, steps] : results) total = {total.first + loss, total.second + steps};
    return total;
}

}  // namespace lexarray
