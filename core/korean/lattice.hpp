// Finds the best segmentation of a word into dictionary entries and unknown words, with the Viterbi algorithm. A path's
// score adds up its entries, the links between their classes, the n-grams around each split point, and the characters
// of its unknown words. All scores are integers, so every processor finds the same path.
#pragma once

#include "korean/dictionary.hpp"

namespace lexarray::korean {

// Each hashed n-gram has four weights, for splitting at four consecutive positions.
constexpr unsigned ngram_bits = 20;
inline size_t ngram_slot(uint64_t chars) { return 4 * size_t((chars * 0x9E3779B97F4A7C15) >> (64 - ngram_bits)); }
// A character's slot has three weights: as the first character of an unknown word, as any, and as the last.
inline size_t char_slot(uint16_t character) { return ngram_slot(uint64_t(character) << 32); }

// Calls use(slot, first split position + 2) for each n-gram of up to four characters, including the word's edges.
template <class Use>
void for_each_ngram(const Word& word, Use use) {
    uint64_t recent = 1;
    for (size_t at = 0; at <= word.size(); ++at) {
        const Script script = at < word.size() ? word.scripts[at] : Script::hangul;
        const bool keeps_identity = script == Script::hangul || script == Script::symbol || script == Script::jamo;
        recent = recent << 16 | (at == word.size() ? 2u : keeps_identity ? word.keys[at] : 3u + unsigned(script));
        if (at < word.size()) use(ngram_slot(recent & 0xFFFF), at + 1);
        use(ngram_slot(recent & 0xFFFFFFFF), at + 1);
        if (at >= 1) use(ngram_slot(recent & 0xFFFFFFFFFFFF), at);
        if (at >= 2) use(ngram_slot(recent), at);
    }
}

struct Step {
    uint32_t begin, end, entry;
};

class Lattice {
public:
    static constexpr uint16_t edge_class = 0;  // of the word's start and end

    // `weights` has ngrams[], link(right, left) and entry(begin, end, id).
    template <class Weights>
    std::span<const Step> best_path(const Word& word, const Dictionary& dictionary, const Weights& weights) {
        const size_t size = word.size();
        split_scores_.assign(size + 5, 0);
        for_each_ngram(word, [&](size_t slot, size_t first) {
            for (size_t at = 0; at < 4; ++at) split_scores_[first + at] += weights.ngrams[slot + at];
        });
        matches_.clear();
        char_weights_.resize(size);
        for (size_t begin = 0; begin < size; begin = word.atom_ends[begin]) {
            dictionary.find(word, begin, [&](size_t end, uint32_t id) {
                prefetch(&dictionary[id]);
                matches_.push_back({uint32_t(begin), uint32_t(end), id});
            });
            std::copy_n(weights.ngrams + char_slot(word.keys[begin]), 3, char_weights_[begin].begin());
        }
        auto match = matches_.begin();
        if (arrivals_.size() <= size) arrivals_.resize(size + 1);
        for (size_t at = 0; at <= size; ++at) arrivals_[at].clear();
        arrivals_[0].push_back({0, edge_class, 0, 0, 0});

        for (size_t begin = 0; begin < size; begin = word.atom_ends[begin]) {
            const int32_t split_score = begin ? split_scores_[begin + 2] : 0;
            const auto arrive = [&](size_t end, uint32_t id, Node from, int32_t more) {
                from.score += split_score + more + weights.entry(begin, end, id);
                keep_best(end, {from.score, dictionary[id].right, uint16_t(begin), from.before, id});
            };
            for (; match != matches_.end() && match->begin == begin; ++match)
                for (uint32_t id = match->entry; id; id = dictionary[id].next)
                    arrive(match->end, id, best_before(begin, dictionary[id].left, weights), 0);
            const Script script = word.scripts[begin];
            // Unknown Hangul words of every length have one left class.
            const Node from = best_before(begin, dictionary[Dictionary::unknown(script, 1)].left, weights);
            if (script != Script::hangul) {
                arrive(word.atom_ends[begin], Dictionary::unknown(script, 1), from, 0);
                continue;
            }
            int32_t chars = char_weights_[begin][0];
            for (size_t at = begin;
                 at < size && word.scripts[at] == script && at - begin < Dictionary::longest_unknown;) {
                const auto [first, any, last] = char_weights_[at];
                chars += any;
                at = word.atom_ends[at];
                arrive(at, Dictionary::unknown(script, at - begin), from, chars + last);
            }
        }

        path_.clear();
        for (size_t end = size, index = best_before(size, edge_class, weights).before; end > 0;) {
            const Node& node = arrivals_[end][index];
            path_.push_back({node.begin, uint32_t(end), node.entry});
            end = node.begin, index = node.before;
        }
        std::reverse(path_.begin(), path_.end());
        return path_;
    }

private:
    struct Node {
        int32_t score;
        uint16_t right, begin;
        uint32_t before;  // the previous node's index among the arrivals at `begin`
        uint32_t entry;
    };

    // Returns the best predecessor, or the first on a tie. Only its `score` and `before` are set.
    template <class Weights>
    Node best_before(size_t position, uint16_t left, const Weights& weights) const {
        // Packing the score and the index into one number avoids a branch.
        int64_t best = INT64_MIN, rank = UINT32_MAX;
        for (const Node& node : arrivals_[position])
            best = std::max(best, (node.score + weights.link(node.right, left)) * (int64_t{1} << 32) + rank--);
        return {int32_t(best >> 32), 0, 0, ~uint32_t(best), 0};
    }

    // Later steps see only a node's right class, so only the best node of each class is kept.
    void keep_best(size_t end, const Node& candidate) {
        for (Node& node : arrivals_[end])
            if (node.right == candidate.right) {
                if (candidate.score > node.score) node = candidate;
                return;
            }
        arrivals_[end].push_back(candidate);
    }

    std::vector<int32_t> split_scores_;
    std::vector<std::vector<Node>> arrivals_;
    std::vector<std::array<int32_t, 3>> char_weights_;
    std::vector<Step> matches_, path_;
};

}  // namespace lexarray::korean
