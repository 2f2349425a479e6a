// Finds the best segmentation of a word into dictionary entries and unknown words, with the Viterbi algorithm. A path's
// score adds up its entries, the links between adjacent ones, the n-grams around each split point, and the characters
// of its unknown words. All scores are integers, so every processor finds the same path.
#pragma once

#include "korean/dictionary.hpp"
#include "words/context.hpp"

namespace lexarray::korean {

// Each hashed n-gram has four weights, for splitting at four consecutive positions.
constexpr unsigned ngram_bits = 20;
inline size_t ngram_slot(uint64_t chars) { return 4 * size_t((chars * 0x9E3779B97F4A7C15) >> (64 - ngram_bits)); }
// A table whose size is a power of two. One that is smaller than the slots' range wraps around.
template <class Weight>
struct NgramWeights {
    const Weight& operator[](size_t slot) const { return weights[slot & (weights.size() - 1)]; }

    std::span<const Weight> weights;
};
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
    bool operator==(const Step&) const = default;
};

inline size_t bigram_slot(uint32_t left_lexeme, uint32_t right_lexeme) {
    return pair_slot(0, left_lexeme, right_lexeme);
}

// Its first morpheme is the first after any opening symbols.
inline Signature signature_of(std::span<const Step> path, const Word& word, const Dictionary& dictionary) {
    while (path.size() > 1 && word.scripts[path[0].begin] == Script::symbol) path = path.subspan(1);
    const Entry& first = dictionary[path[0].entry];
    return {first.lexeme, first.left, dictionary[path.back().entry].right};
}

// A hash of the morphemes other than symbols.
inline uint32_t hash_of(std::span<const Step> path, const Word& word, const Dictionary& dictionary) {
    uint32_t hash = 0;
    for (const Step& step : path)
        if (word.scripts[step.begin] != Script::symbol)
            hash = (hash * 0x01000193 ^ dictionary[step.entry].lexeme) + dictionary[step.entry].right;
    return hash;
}

struct SearchLimits {
    // The other classes join a stem to the rest of an ending that began in it, and link only to each other.
    size_t plain_classes;
    int32_t beam;    // a path is dropped if it scores this much less than the best one to its position
    int32_t margin;  // nor kept as an alternative if it scores this much less than the best of all
};

class Lattice {
public:
    static constexpr uint16_t edge_class = 0;  // of the word's start and end

    // Finds the best path, and up to `max_paths` - 1 others that leave it once. Returns
    // their number. `weights` has ngrams[], link(right, left), bigram(lexeme, lexeme) and entry(begin, end, id).
    template <class Weights>
    size_t search(const Word& word, const Dictionary& dictionary, const Weights& weights, size_t max_paths,
                  SearchLimits limits) {
        limits_ = limits;
        if (max_paths == 1) limits_.margin = -1;
        forward(word, dictionary, weights);
        backward(word.size(), dictionary, weights, max_paths - 1);
        return 1 + detours_.size();
    }

    // The paths are in order of score. A result is valid until the next call.
    std::span<const Step> path(size_t rank) {
        if (rank == 0) return best_;
        const Detour& detour = detours_[rank - 1];
        trace(detour.node, detour.end, other_);
        other_.insert(other_.end(), best_.end() - detour.shared_steps, best_.end());
        return other_;
    }

    int32_t split_score(size_t position) const { return split_scores_[position + 2]; }

    // How far a path's score is below the best.
    int32_t loss(size_t rank) const { return rank == 0 ? 0 : detours_[rank - 1].loss; }

private:
    struct Node {
        int32_t score;
        uint16_t right, begin;
        uint16_t list_before, before;  // where the previous node is among the arrivals
        uint32_t entry, lexeme;
    };
    // A path that reaches `end` by another node, and goes on as the best path does.
    struct Detour {
        Node node;
        uint32_t end, shared_steps;
        int32_t loss;
    };
    static constexpr Entry edge{0, edge_class, edge_class, 0, 0, 0};

    template <class Weights>
    void forward(const Word& word, const Dictionary& dictionary, const Weights& weights) {
        const size_t size = word.size();
        split_scores_.assign(size + 5, 0);
        for_each_ngram(word, [&](size_t slot, size_t first) {
            const auto* const own = &weights.ngrams[slot];
            for (size_t at = 0; at < 4; ++at) split_scores_[first + at] += own[at];
        });
        matches_.clear();
        char_weights_.resize(size);
        for (size_t begin = 0; begin < size; begin = word.atom_ends[begin]) {
            dictionary.find(word, begin, [&](size_t end, uint32_t id) {
                prefetch(&dictionary[id]);
                matches_.push_back({uint32_t(begin), uint32_t(end), id});
            });
            std::copy_n(&weights.ngrams[char_slot(word.keys[begin])], 3, char_weights_[begin].begin());
        }
        auto match = matches_.begin();
        if (arrivals_.size() <= 2 * size) arrivals_.resize(2 * size + 2), runners_up_.resize(2 * size + 2);
        for (size_t at = 0; at < 2 * size + 2; ++at) arrivals_[at].clear(), runners_up_[at].clear();
        arrivals_[0].push_back({0, edge_class, 0, 0, 0, 0, 0});
        tops_.assign(2 * size + 2, INT32_MIN);
        tops_[0] = 0;

        for (size_t begin = 0; begin < size; begin = word.atom_ends[begin]) {
            prune(list_at(begin, edge_class));
            const int32_t split_score = begin ? split_scores_[begin + 2] : 0;
            const auto arrive = [&](size_t end, uint32_t id, Node from, int32_t more) {
                from.score += split_score + more + weights.entry(begin, end, id);
                if (from.score + int64_t{limits_.beam} < tops_[list_at(end, dictionary[id].right)]) return;
                keep_best(end, {from.score, dictionary[id].right, uint16_t(begin), from.list_before, from.before, id,
                                dictionary[id].lexeme});
            };
            for (; match != matches_.end() && match->begin == begin; ++match)
                for (uint32_t id = match->entry; id; id = dictionary[id].next)
                    if (!arrivals_[list_at(begin, dictionary[id].left)].empty())
                        arrive(match->end, id, best_before(begin, dictionary[id], weights), 0);
            const Script script = word.scripts[begin];
            // Unknown Hangul words of every length are linked like the shortest.
            const Node from = best_before(begin, dictionary[Dictionary::unknown(script, 1)], weights);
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
    }

    template <class Weights>
    void backward(size_t size, const Dictionary& dictionary, const Weights& weights, size_t max_detours) {
        trace(arrivals_[list_at(size, edge_class)][best_before(size, edge, weights).before], size, best_);
        detours_.clear();
        for (size_t shared = 0; max_detours > 0 && shared < best_.size(); ++shared) {
            const Step& step = best_[best_.size() - 1 - shared];
            const uint32_t next_id = shared ? (&step)[1].entry : 0;
            const Entry& next = shared ? dictionary[next_id < Dictionary::longest_unknown ? 0 : next_id] : edge;
            const int32_t best = best_before(step.end, next, weights).score;
            for (const auto* nodes :
                 {&arrivals_[list_at(step.end, next.left)], &runners_up_[list_at(step.end, next.left)]})
                for (const Node& node : *nodes) {
                    const int32_t loss = std::max(best - score_before(node, next, weights), 0);
                    if (loss > limits_.margin || (node.entry == step.entry && node.begin == step.begin)) continue;
                    const Detour detour{node, step.end, uint32_t(shared), loss};
                    detours_.insert(std::ranges::upper_bound(detours_, loss, {}, &Detour::loss), detour);
                    if (detours_.size() > max_detours) detours_.pop_back();
                }
        }
    }

    // Each position has a list of the nodes with a plain class, and one of the others.
    size_t list_at(size_t position, uint16_t connection) const {
        return 2 * position + (connection >= limits_.plain_classes);
    }

    void prune(size_t list) {
        std::vector<Node>& nodes = arrivals_[list];
        const int64_t lowest = int64_t{tops_[list]} - limits_.beam;
        size_t kept = 0;
        for (const Node node : nodes) nodes[kept] = node, kept += node.score >= lowest;
        nodes.resize(kept);
    }

    void trace(Node node, size_t end, std::vector<Step>& path) const {
        path.clear();
        for (; end > 0; node = arrivals_[node.list_before][node.before]) {
            path.push_back({node.begin, uint32_t(end), node.entry});
            end = node.begin;
        }
        std::reverse(path.begin(), path.end());
    }

    template <class Weights>
    static int32_t score_before(const Node& node, const Entry& next, const Weights& weights) {
        return node.score + weights.link(node.right, next.left) + weights.bigram(node.lexeme, next.lexeme);
    }

    // Returns the best predecessor, or the first on a tie. Only its score and its place are set.
    template <class Weights>
    Node best_before(size_t position, const Entry& next, const Weights& weights) const {
        // Packing the score and the index into one number avoids a branch.
        int64_t best = INT64_MIN, rank = UINT32_MAX;
        for (const Node& node : arrivals_[list_at(position, next.left)])
            best = std::max(best, score_before(node, next, weights) * (int64_t{1} << 32) + rank--);
        return {int32_t(best >> 32), 0, 0, uint16_t(list_at(position, next.left)), uint16_t(~best), 0, 0};
    }

    // Only the best node of each right class is extended. A close second may still end a detour.
    void keep_best(size_t end, Node candidate) {
        const size_t list = list_at(end, candidate.right);
        tops_[list] = std::max(tops_[list], candidate.score);
        for (Node& node : arrivals_[list])
            if (node.right == candidate.right) {
                if (candidate.score > node.score) std::swap(node, candidate);
                if (node.score - candidate.score <= limits_.margin) runners_up_[list].push_back(candidate);
                return;
            }
        arrivals_[list].push_back(candidate);
    }

    SearchLimits limits_{};
    std::vector<int32_t> split_scores_, tops_;  // the latter has the best score in each list
    std::vector<std::vector<Node>> arrivals_, runners_up_;
    std::vector<std::array<int32_t, 3>> char_weights_;
    std::vector<Step> matches_, best_, other_;
    std::vector<Detour> detours_;
};

}  // namespace lexarray::korean
