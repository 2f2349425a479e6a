// Counts how near to each other words stand: a neighbour at distance d adds 1 / d.
#pragma once

#include "base/crew.hpp"
#include "learning/matrix.hpp"
#include "learning/random.hpp"

namespace lexarray {

// The counts are symmetric, so only pairs with first <= second are kept.
struct WordPair {
    uint32_t first, second;
    float count;
};

// Visits each word's occurrences together, so that its row is summed in a dense array and no hash
// table of pairs is needed. The pairs come back shuffled, the same way for any number of threads.
inline Buffer<WordPair> count_pairs(const Ragged& corpus, size_t words, size_t window, uint64_t seed, Crew& crew) {
    require_below(corpus.values, words);
    Buffer<uint32_t> stream(1, no_id);  // the corpus with a fence around each text
    for (size_t row = 0; row < corpus.rows(); ++row) {
        stream.append(corpus.row(row).data(), corpus.row(row).size());
        stream.push_back(no_id);
    }
    std::vector<size_t> starts(words + 2, 0);
    for (const uint32_t word : corpus.values) ++starts[word + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    Buffer<const uint32_t*> places(corpus.values.size());
    for (const uint32_t& word : stream)
        if (word != no_id) places[starts[word + 1]++] = &word;
    std::vector<double> nearness(window + 1);
    for (size_t distance = 1; distance <= window; ++distance) nearness[distance] = 1.0 / double(distance);

    std::vector<Buffer<WordPair>> rows(words);
    std::atomic<size_t> next{0};
    crew.each(crew.share(places.size(), 1 << 16), [&](size_t, size_t) {
        Buffer<double> sums(words, 0.0);
        Buffer<uint32_t> seen(words + 1);
        for (size_t word; (word = next++) < words;) {
            size_t distinct = 0;
            for (size_t at = starts[word]; at < starts[word + 1]; ++at) {
                prefetch(places[std::min(at + 8, places.size() - 1)]);
                for (const ptrdiff_t side : {-1, 1})
                    for (size_t distance = 1; distance <= window; ++distance) {
                        const uint32_t other = places[at][side * ptrdiff_t(distance)];
                        if (other == no_id) break;
                        seen[distinct] = other;
                        distinct += sums[other] == 0;
                        sums[other] += nearness[distance];
                    }
                if (at % 4096 == 0) crew.poll();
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
        if (left % 65536 == 0) crew.poll();
    }
    return pairs;
}

}  // namespace lexarray
