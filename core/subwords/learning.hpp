// Learns byte-pair merges from counted words. The result does not depend on the order of the words.
#pragma once

#include "base/indexing.hpp"
#include "subwords/letters.hpp"
#include "subwords/pair_map.hpp"
#include "words/token_table.hpp"

namespace lexarray::subwords {

// Which words occur in only one text. Texts with the same tokens count as one.
// Mirrored in lexarray.words.counts.
constexpr uint32_t several_texts = 0;

// For each word, a hash of the one text that has it, or `several_texts`. The hash depends on the spellings alone, so
// results from other processes can be merged. A collision only makes two texts count as one.
inline Buffer<uint32_t> sole_texts(const Ragged& texts, const TokenTable& words, Crew& crew) {
    constexpr uint64_t prime = 0x100000001B3, basis = 0xCBF29CE484222325;  // FNV-1a
    constexpr uint32_t unseen = 2;                                         // the hashes are odd
    require_below(texts.values, words.size());
    Buffer<uint64_t> word_hashes(words.size(), basis);
    for (size_t id = 0; id < words.size(); ++id)
        for (const char byte : words.token(id)) word_hashes[id] = (word_hashes[id] ^ uint8_t(byte)) * prime;
    Buffer<uint32_t> sole(words.size(), unseen);
    for (size_t row = 0; row < texts.rows(); ++row) {
        uint64_t state = basis;
        for (const uint32_t id : texts.row(row)) state = (std::rotl(state, 29) ^ word_hashes[id]) * prime;
        const uint32_t hash = uint32_t(state ^ state >> 32) | 1;
        for (const uint32_t id : texts.row(row))
            sole[id] = sole[id] == unseen || sole[id] == hash ? hash : several_texts;
        if (row % 1024 == 0) crew.poll();
    }
    return sole;
}

// Each new token is the letter or the merge that saves the most tokens. A letter without one is written as bytes.
class MergeLearner {
public:
    struct Options {
        std::string prefix;  // of a piece that continues a word
        size_t room;         // for new tokens
        int64_t min_count;
        size_t longest;  // of a piece, in bytes
    };
    struct Learned {
        std::string tokens;       // packed
        Buffer<uint32_t> merges;  // triples of places in `tokens`
    };

    // No new token is spelled as one that is `taken`.
    MergeLearner(const TokenTable& taken, Options options, Crew& crew)
        : taken_(taken), options_(std::move(options)), pulse_(&crew) {}

    // `sole` is as `sole_texts` gives it: nothing that occurs in only one text becomes a token.
    Learned learn(const TokenTable& words, Strided<int64_t> counts, std::span<const uint32_t> sole) {
        read(words, counts, sole);
        std::vector<uint32_t> letters = ranked_letters();
        offer_new_pairs();
        while (tokens_ < options_.room) {
            const int64_t best = settled_top();
            if (!letters.empty() && saving(letters.back()) >= best) {
                admit(letters.back());
                letters.pop_back();
            } else if (best > 0) {
                const uint32_t pair = queue_.top().pair;
                queue_.pop();
                merge(pair);
            } else {
                break;
            }
        }
        return std::move(learned_);
    }

private:
    static constexpr uint32_t none = UINT32_MAX;
    struct Symbol {
        std::string letters;
        bool continues;
        uint32_t order;  // for ties
        int64_t count = 0;
        uint32_t sole_text = several_texts;  // of a letter
        uint32_t token = none;
        uint32_t as_left = none, as_right = none;  // the latest pairs that it made with a new symbol
    };
    // One letter of one word, or the piece that starts there, and the pair that it makes with the next.
    struct Cell {
        uint32_t symbol, before, after, pair;
        int64_t weight;
    };
    // All of a pair's cells arise in one merge, so they lie together in `places_`. Some may since have lost it.
    struct Pair {
        uint32_t left, right;
        int64_t count;
        uint32_t first, size;
    };
    struct Offer {
        int64_t count;
        uint32_t left_order, right_order, pair;
        bool operator<(const Offer& other) const {
            return std::tie(count, other.left_order, other.right_order) <
                   std::tie(other.count, left_order, right_order);
        }
    };

    uint32_t letter_symbol(char32_t letter, bool continues) {
        const uint32_t symbol = letter_symbols_.add(letter, continues, uint32_t(symbols_.size()));
        if (symbol == symbols_.size()) symbols_.push_back({utf8_of({&letter, 1}), continues, letter * 2 + continues});
        return symbol;
    }

    void read(const TokenTable& words, Strided<int64_t> counts, std::span<const uint32_t> sole) {
        // With a token for the prefix's letter, that letter's byte can only be a part of the prefix.
        symbols_[letter_symbol(uint8_t(options_.prefix.at(0)), false)].count = INT64_MAX / 16;
        Buffer<char32_t> letters;
        PairMap<uint32_t> letter_pairs;
        for (uint32_t word = 0; word < words.size(); ++word) {
            letters.clear();
            append(words.token(word), letters);
            if (cells_.size() + letters.size() > none / 3)
                throw std::length_error("The distinct words have over 1,400,000,000 characters. Learn from a sample.");
            for (size_t at = 0; at < letters.size(); ++at, pulse_.beat()) {
                const auto cell = uint32_t(cells_.size()), symbol = letter_symbol(letters[at], at > 0);
                Symbol& letter = symbols_[symbol];
                letter.sole_text = letter.count == 0 || letter.sole_text == sole[word] ? sole[word] : several_texts;
                letter.count += counts[word];
                sole_texts_.push_back(sole[word]);
                cells_.push_back(
                    {symbol, at > 0 ? cell - 1 : none, at + 1 < letters.size() ? cell + 1 : none, none, counts[word]});
                if (at > 0) pair_up(cell - 1, letter_pairs.add(cells_[cell - 1].symbol, symbol, none));
            }
        }
    }

    // An ASCII letter that starts a word saves nothing itself, but its merges need it.
    int64_t saving(uint32_t letter) const {
        return symbols_[letter].count * std::max<int64_t>(int64_t(spelled(symbols_[letter]).size()) - 1, 1);
    }

    // The best last. UTF-8 cannot hold a surrogate, so no file could hold its token.
    std::vector<uint32_t> ranked_letters() const {
        std::vector<std::tuple<int64_t, int64_t, uint32_t>> ranks;
        for (uint32_t at = 0; at < symbols_.size(); ++at)
            if (const Symbol& letter = symbols_[at]; letter.count >= options_.min_count &&
                                                     letter.sole_text == several_texts &&
                                                     letter.order / 2 - 0xD800 >= 0x800 && is_free(letter))
                ranks.emplace_back(saving(at), -int64_t(letter.order), at);
        std::ranges::sort(ranks);
        std::vector<uint32_t> letters;
        for (const auto& rank : ranks) letters.push_back(std::get<2>(rank));
        return letters;
    }

    std::string spelled(const Symbol& symbol) const {
        return (symbol.continues ? options_.prefix : "") + symbol.letters;
    }

    bool is_free(const Symbol& symbol) const {
        return symbol.letters.size() <= options_.longest && taken_.find(Key::of(spelled(symbol))) == no_id &&
               (symbol.continues || !symbol.letters.starts_with(options_.prefix));
    }

    void admit(uint32_t symbol) {
        symbols_[symbol].token = tokens_++;
        learned_.tokens.append(spelled(symbols_[symbol])).push_back(char(gap_byte));
    }

    // Counts the pair that starts at the cell. `index` is that pair's, if it has one, and is updated.
    void pair_up(uint32_t at, uint32_t& index) {
        Cell& cell = cells_[at];
        const uint32_t right = cells_[cell.after].symbol;
        if (index == none || index < offered_) {
            index = uint32_t(pairs_.size());
            pairs_.push_back({cell.symbol, right, 0, 0, 0});
        }
        pairs_[cell.pair = index].count += cell.weight;
        paired_.push_back(at);
    }

    void unpair(Cell& cell) {
        if (cell.pair != none) pairs_[std::exchange(cell.pair, none)].count -= cell.weight;
    }

    void offer(uint32_t index) {
        const Pair& pair = pairs_[index];
        if (pair.count >= options_.min_count)
            queue_.push({pair.count, symbols_[pair.left].order, symbols_[pair.right].order, index});
    }

    void offer_new_pairs() {
        // A cell that was paired twice in one merge is listed twice, and its second turn finds it merged.
        for (const uint32_t at : paired_)
            if (cells_[at].pair != none) ++pairs_[cells_[at].pair].size;
        for (; offered_ < pairs_.size(); offer(offered_++)) {
            pairs_[offered_].first = uint32_t(places_.size());
            places_.resize(places_.size() + std::exchange(pairs_[offered_].size, 0));
        }
        for (const uint32_t at : paired_)
            if (cells_[at].pair != none) {
                Pair& pair = pairs_[cells_[at].pair];
                places_[pair.first + pair.size++] = at;
            }
        paired_.clear();
    }

    // The best pair's count. Counts only fall once they are offered, so the top is right if it is up to date.
    int64_t settled_top() {
        for (; !queue_.empty(); pulse_.beat()) {
            const Offer top = queue_.top();
            if (top.count == pairs_[top.pair].count) return top.count;
            queue_.pop();
            offer(top.pair);
        }
        return 0;
    }

    bool is_in_several_texts(uint32_t index) const {
        uint32_t seen = several_texts;
        for (const uint32_t at : std::span(places_.data() + pairs_[index].first, pairs_[index].size)) {
            if (cells_[at].pair != index) continue;
            const uint32_t text = sole_texts_[at];
            if (text == several_texts || (seen != several_texts && seen != text)) return true;
            seen = text;
        }
        return false;
    }

    void merge(uint32_t index) {
        const Pair pair = pairs_[index];
        const Symbol &left = symbols_[pair.left], &right = symbols_[pair.right];
        Symbol joined{left.letters + right.letters, left.continues, not_a_letter * 2 + tokens_};
        if (left.token == none || right.token == none || !is_free(joined) || !is_in_several_texts(index)) return;
        for (const uint32_t token : {left.token, right.token, tokens_}) learned_.merges.push_back(token);
        const auto symbol = uint32_t(symbols_.size());
        symbols_.push_back(std::move(joined));
        admit(symbol);
        const std::span places(places_.data() + pair.first, pair.size);
        for (size_t place = 0; place < places.size(); ++place, pulse_.beat(4)) {
            const Cell* soon = &cells_[places[std::min(place + 8, places.size() - 1)]];
            prefetch(soon);
            prefetch(std::min<const Cell*>(soon + 2, &cells_.back()));
            const uint32_t at = places[place];
            Cell& cell = cells_[at];
            if (cell.pair != index) continue;
            unpair(cell);
            unpair(cells_[cell.after]);
            cell.symbol = symbol;
            cell.after = cells_[cell.after].after;
            if (cell.before != none) {
                unpair(cells_[cell.before]);
                pair_up(cell.before, symbols_[cells_[cell.before].symbol].as_left);
            }
            if (cell.after == none) continue;
            cells_[cell.after].before = at;
            pair_up(at, symbols_[cells_[cell.after].symbol].as_right);
        }
        offer_new_pairs();
    }

    const TokenTable& taken_;
    Options options_;
    Pulse pulse_;
    std::vector<Symbol> symbols_;
    PairMap<uint32_t> letter_symbols_;
    Buffer<Cell> cells_;
    Buffer<uint32_t> sole_texts_;  // of each cell's word
    Buffer<Pair> pairs_;
    Buffer<uint32_t> places_, paired_;  // the latter has the cells of the pairs that are not offered yet
    std::priority_queue<Offer> queue_;
    uint32_t offered_ = 0, tokens_ = 0;
    Learned learned_;
};

}  // namespace lexarray::subwords
