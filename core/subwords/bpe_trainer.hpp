// Learns byte-pair merges from counted words. The result does not depend on the order of the words.
#pragma once

#include "base/indexing.hpp"
#include "subwords/chars.hpp"
#include "subwords/pair_map.hpp"
#include "words/token_table.hpp"

namespace lexarray::subwords {

// Marks a word that occurs in more than one text. Mirrored in lexarray.words.token_counts.
constexpr uint32_t several_texts = 0;

// Returns for each word a hash of the only text that contains it, or `several_texts`. Texts with the same tokens count
// as one, as do those whose hashes collide. The hash ignores the ids, so other processes' results can be merged.
inline Buffer<uint32_t> find_single_texts(const Ragged& texts, const TokenTable& words, ThreadPool& pool) {
    constexpr uint64_t prime = 0x100000001B3, basis = 0xCBF29CE484222325;  // FNV-1a
    constexpr uint32_t unseen = 2;                                         // the hashes are odd
    require_below(texts.values, words.size());
    Buffer<uint64_t> word_hashes(words.size(), basis);
    for (size_t id = 0; id < words.size(); ++id)
        for (const char byte : words.token(id)) word_hashes[id] = (word_hashes[id] ^ uint8_t(byte)) * prime;
    Buffer<uint32_t> single_texts(words.size(), unseen);
    for (size_t row = 0; row < texts.rows(); ++row) {
        uint64_t state = basis;
        for (const uint32_t id : texts.row(row)) state = (std::rotl(state, 29) ^ word_hashes[id]) * prime;
        const uint32_t hash = uint32_t(state ^ state >> 32) | 1;
        for (const uint32_t id : texts.row(row))
            single_texts[id] = single_texts[id] == unseen || single_texts[id] == hash ? hash : several_texts;
        if (row % 1024 == 0) pool.poll();
    }
    return single_texts;
}

// Each new token is the character or merge that saves the most tokens. Characters without a token fall back to bytes.
// A byte-level model has one character for each byte instead, and those are its first tokens.
class BpeTrainer {
public:
    struct Options {
        std::string prefix;         // of a piece that continues a word
        std::u32string byte_chars;  // for a byte-level model, which has no prefix, the character for each byte
        size_t max_tokens;          // counts only new tokens
        int64_t min_count;
        size_t max_bytes;  // of a piece, without its prefix
    };
    struct Result {
        std::string tokens;       // packed
        Buffer<uint32_t> merges;  // triples of positions in `tokens`
    };

    // No new token equals one in `reserved`.
    BpeTrainer(const TokenTable& reserved, Options options, ThreadPool& pool)
        : reserved_(reserved), options_(std::move(options)), interrupt_(&pool) {}

    // `single_texts` comes from `find_single_texts`. Nothing that occurs in only one text becomes a token.
    Result learn(const TokenTable& words, StridedView<int64_t> counts, std::span<const uint32_t> single_texts) {
        read(words, counts, single_texts);
        for (const char32_t byte : options_.byte_chars) add_token(char_symbol(byte, false));
        std::vector<uint32_t> chars = is_byte_level() ? std::vector<uint32_t>() : ranked_chars();
        enqueue_new_pairs();
        while (tokens_ < options_.max_tokens) {
            const int64_t best = best_count();
            if (!chars.empty() && saving(chars.back()) >= best) {
                add_token(chars.back());
                chars.pop_back();
            } else if (best > 0) {
                const uint32_t pair = queue_.top().pair;
                queue_.pop();
                merge(pair);
            } else {
                break;
            }
        }
        return std::move(result_);
    }

private:
    static constexpr uint32_t none = UINT32_MAX;
    struct Symbol {
        std::string chars;
        bool continues;
        uint32_t order;  // breaks ties: characters by code point, then merged symbols by age
        int64_t count = 0;
        uint32_t single_text = several_texts;  // only for a character
        uint32_t token = none;
        uint32_t as_left = none, as_right = none;  // its latest pairs with a newly merged symbol
    };
    // One character of one word, or the piece that starts there, and the pair that it forms with the next.
    struct Cell {
        uint32_t symbol, before, after, pair;
        int64_t weight;
    };
    // A pair's cells all arise in one merge, so they are contiguous in `positions_`. Some may be stale by now.
    struct Pair {
        uint32_t left, right;
        int64_t count;
        uint32_t first, size;
    };
    struct Candidate {
        int64_t count;
        uint32_t left_order, right_order, pair;
        bool operator<(const Candidate& other) const {
            return std::tie(count, other.left_order, other.right_order) <
                   std::tie(other.count, left_order, right_order);
        }
    };

    bool is_byte_level() const { return !options_.byte_chars.empty(); }

    uint32_t char_symbol(char32_t character, bool continues) {
        const uint32_t symbol = char_symbols_.add(character, continues, uint32_t(symbols_.size()));
        if (symbol == symbols_.size())
            symbols_.push_back({utf8_of({&character, 1}), continues, character * 2 + continues});
        return symbol;
    }

    void read(const TokenTable& words, StridedView<int64_t> counts, std::span<const uint32_t> single_texts) {
        // Force a token for the prefix's character, so that a byte token for it can only be part of the prefix.
        if (!is_byte_level()) symbols_[char_symbol(uint8_t(options_.prefix.at(0)), false)].count = INT64_MAX / 16;
        Buffer<char32_t> chars;
        PairMap<uint32_t> char_pairs;
        for (uint32_t word = 0; word < words.size(); ++word) {
            chars.clear();
            if (is_byte_level())
                for (const char byte : words.token(word)) chars.push_back(options_.byte_chars[uint8_t(byte)]);
            else
                append(words.token(word), chars);
            reject_if(cells_.size() + chars.size() > none / 3,
                      "The distinct words have over 1,400,000,000 characters. Learn from a sample.");
            for (size_t at = 0; at < chars.size(); ++at, interrupt_.tick()) {
                const auto cell = uint32_t(cells_.size()), symbol = char_symbol(chars[at], at > 0 && !is_byte_level());
                Symbol& character = symbols_[symbol];
                character.single_text = character.count == 0 || character.single_text == single_texts[word]
                                            ? single_texts[word]
                                            : several_texts;
                character.count += counts[word];
                single_texts_.push_back(single_texts[word]);
                cells_.push_back(
                    {symbol, at > 0 ? cell - 1 : none, at + 1 < chars.size() ? cell + 1 : none, none, counts[word]});
                if (at > 0) pair_up(cell - 1, char_pairs.add(cells_[cell - 1].symbol, symbol, none));
            }
        }
    }

    // An ASCII character that starts a word saves nothing itself, but its merges need it.
    int64_t saving(uint32_t character) const {
        return symbols_[character].count * std::max<int64_t>(int64_t(token_text(symbols_[character]).size()) - 1, 1);
    }

    // Best last. Surrogates are left out, because UTF-8 files could not store their tokens.
    std::vector<uint32_t> ranked_chars() const {
        std::vector<std::tuple<int64_t, int64_t, uint32_t>> ranks;
        for (uint32_t at = 0; at < symbols_.size(); ++at)
            if (const Symbol& character = symbols_[at]; character.count >= options_.min_count &&
                                                        character.single_text == several_texts &&
                                                        character.order / 2 - 0xD800 >= 0x800 && is_allowed(character))
                ranks.emplace_back(saving(at), -int64_t(character.order), at);
        std::ranges::sort(ranks);
        std::vector<uint32_t> chars;
        for (const auto& rank : ranks) chars.push_back(std::get<2>(rank));
        return chars;
    }

    std::string token_text(const Symbol& symbol) const {
        return (symbol.continues ? options_.prefix : "") + symbol.chars;
    }

    bool is_allowed(const Symbol& symbol) const {
        if (reserved_.find(Key::of(token_text(symbol))) != no_id) return false;
        const auto starts_char = [](char byte) { return (byte & 0xC0) != 0x80; };
        if (is_byte_level()) return size_t(std::ranges::count_if(symbol.chars, starts_char)) <= options_.max_bytes;
        return symbol.chars.size() <= options_.max_bytes &&
               (symbol.continues || !symbol.chars.starts_with(options_.prefix));
    }

    void add_token(uint32_t symbol) {
        symbols_[symbol].token = tokens_++;
        result_.tokens.append(token_text(symbols_[symbol])).push_back(char(gap_byte));
    }

    // Counts the pair that starts at the cell. `index` is that pair's index, and is assigned here if the pair is new.
    void pair_up(uint32_t at, uint32_t& index) {
        Cell& cell = cells_[at];
        const uint32_t right = cells_[cell.after].symbol;
        if (index == none || index < enqueued_) {
            index = uint32_t(pairs_.size());
            pairs_.push_back({cell.symbol, right, 0, 0, 0});
        }
        pairs_[cell.pair = index].count += cell.weight;
        paired_.push_back(at);
    }

    void unpair(Cell& cell) {
        if (cell.pair != none) pairs_[std::exchange(cell.pair, none)].count -= cell.weight;
    }

    void enqueue(uint32_t index) {
        const Pair& pair = pairs_[index];
        if (pair.count >= options_.min_count)
            queue_.push({pair.count, symbols_[pair.left].order, symbols_[pair.right].order, index});
    }

    void enqueue_new_pairs() {
        // A cell that was paired twice in one merge is listed twice, and is already merged at its second visit.
        for (const uint32_t at : paired_)
            if (cells_[at].pair != none) ++pairs_[cells_[at].pair].size;
        for (; enqueued_ < pairs_.size(); enqueue(enqueued_++)) {
            pairs_[enqueued_].first = uint32_t(positions_.size());
            positions_.resize(positions_.size() + std::exchange(pairs_[enqueued_].size, 0));
        }
        for (const uint32_t at : paired_)
            if (cells_[at].pair != none) {
                Pair& pair = pairs_[cells_[at].pair];
                positions_[pair.first + pair.size++] = at;
            }
        paired_.clear();
    }

    // Returns the best pair's count. Counts only fall once enqueued, so an up-to-date top entry is the maximum.
    int64_t best_count() {
        for (; !queue_.empty(); interrupt_.tick()) {
            const Candidate top = queue_.top();
            if (top.count == pairs_[top.pair].count) return top.count;
            queue_.pop();
            enqueue(top.pair);
        }
        return 0;
    }

    bool is_in_several_texts(uint32_t index) const {
        uint32_t seen = several_texts;
        for (const uint32_t at : std::span(positions_.data() + pairs_[index].first, pairs_[index].size)) {
            if (cells_[at].pair != index) continue;
            const uint32_t text = single_texts_[at];
            if (text == several_texts || (seen != several_texts && seen != text)) return true;
            seen = text;
        }
        return false;
    }

    void merge(uint32_t index) {
        const Pair pair = pairs_[index];
        const Symbol &left = symbols_[pair.left], &right = symbols_[pair.right];
        Symbol joined{left.chars + right.chars, left.continues, invalid_char * 2 + tokens_};
        if (left.token == none || right.token == none || !is_allowed(joined) || !is_in_several_texts(index)) return;
        for (const uint32_t token : {left.token, right.token, tokens_}) result_.merges.push_back(token);
        const auto symbol = uint32_t(symbols_.size());
        symbols_.push_back(std::move(joined));
        add_token(symbol);
        const std::span positions(positions_.data() + pair.first, pair.size);
        for (size_t position = 0; position < positions.size(); ++position, interrupt_.tick(4)) {
            const Cell* ahead = &cells_[positions[std::min(position + 8, positions.size() - 1)]];
            prefetch(ahead);
            prefetch(std::min<const Cell*>(ahead + 2, &cells_.back()));
            const uint32_t at = positions[position];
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
        enqueue_new_pairs();
    }

    const TokenTable& reserved_;
    Options options_;
    InterruptPoll interrupt_;
    std::vector<Symbol> symbols_;
    PairMap<uint32_t> char_symbols_;
    Buffer<Cell> cells_;
    Buffer<uint32_t> single_texts_;  // of each cell's word
    Buffer<Pair> pairs_;
    Buffer<uint32_t> positions_, paired_;  // `paired_` has the cells of the pairs that are not enqueued yet
    std::priority_queue<Candidate> queue_;
    uint32_t enqueued_ = 0, tokens_ = 0;
    Result result_;
};

}  // namespace lexarray::subwords
