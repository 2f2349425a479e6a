// Byte-pair encoding: a word starts as characters, and the leftmost pair of lowest rank is merged until none is left.
#pragma once

#include "subwords/merge_table.hpp"
#include "subwords/models.hpp"

namespace lexarray::subwords {

// A word that is merged one step at a time, so that several words can be interleaved to hide their cache misses.
// Symbols never move, and a sentinel stands at each end, so that few branches depend on the characters.
class ShortWord {
public:
    static constexpr size_t max_symbols = 48;

    void start(std::span<const uint32_t> symbols, const MergeTable& table) {
        size_ = symbols.size();
        alive_ = (uint64_t{4} << size_) - 1;
        symbols_[0] = symbols_[size_ + 1] = no_id;
        std::ranges::copy(symbols, symbols_ + 1);
        for (size_t at = 1; at < size_; ++at)
            merges_[at] = table.find(symbols_[at], symbols_[at + 1]) | uint64_t(at) << 32;
        changed_[0] = changed_[1] = {};
    }

    // Returns whether there was a pair to merge.
    bool step(const MergeTable& table) {
        for (const auto& [at, lookup] : changed_) merges_[at] = table.finish(lookup) | uint64_t(at) << 32;
        uint64_t best = MergeTable::none;
        for (size_t at = 1; at < size_; ++at) best = std::min(best, merges_[at]);
        if (best == MergeTable::none) return false;
        const size_t at = best >> 32 & 63, removed = after(at);
        symbols_[at] = uint32_t(best);
        merges_[removed] = MergeTable::none;
        alive_ ^= uint64_t{1} << removed;
        changed_[0] = {at, table.begin(symbols_[at], symbols_[after(at)])};
        changed_[1] = {before(at), table.begin(symbols_[before(at)], symbols_[at])};
        return true;
    }

    void write(Buffer<uint32_t>& ids) const {
        for (size_t at = 1; at <= size_; at = after(at)) ids.push_back(symbols_[at]);
    }

private:
    size_t after(size_t at) const { return at + 1 + size_t(std::countr_zero(alive_ >> (at + 1))); }
    size_t before(size_t at) const { return size_t(std::bit_width(alive_ & ((uint64_t{1} << at) - 1))) - 1; }

    struct Pair {
        size_t at;
        MergeTable::Lookup lookup;
    };
    Pair changed_[2];  // the pairs that the last step changed; initially the left sentinel's, which is never read
    size_t size_;
    uint64_t alive_;  // a bit for each symbol that is still there
    uint32_t symbols_[max_symbols + 2];
    uint64_t merges_[max_symbols + 1];  // of each symbol with the next, tagged with the symbol's position
};

class Bpe final : public Model {
public:
    Bpe(std::string_view tokens, uint32_t unknown, std::span<const uint32_t> byte_ids, std::span<const uint32_t> merges,
        Chars prefix, Chars suffix, bool fuses_unknown, bool ignores_merges)
        : Model(tokens, unknown, byte_ids),
          prefix_(prefix),
          suffix_(suffix),
          fuses_unknown_(fuses_unknown),
          merges_(merges) {
        require_below(merges, trie_.size());
        for (char32_t point = 0; point < common_chars; ++point)
            for (const bool first : {false, true}) common_ids_[first][point] = id_of(point, first, false);
        find_one_token_words(tokens, ignores_merges);
    }

    void encode(Chars word, Buffer<uint32_t>& ids, ModelScratch& scratch, InterruptPoll& interrupt) const override {
        if (const uint32_t id = trie_.find(word); is_one_token(id)) return ids.push_back(id);
        merge(word, ids, scratch, interrupt);
    }

    // Appends a row for each of up to Trie::max_batch words. Their merges are interleaved.
    void encode_all(std::span<const Chars> words, IdRows& rows, Buffer<ShortWord>& states, ModelScratch& scratch,
                    InterruptPoll& interrupt) const {
        uint32_t found[Trie::max_batch];
        ShortWord *started[Trie::max_batch] = {}, *active[Trie::max_batch];
        trie_.find_all(words, found);
        states.resize(words.size());
        size_t left = 0;
        for (size_t at = 0; at < words.size(); ++at) {
            if (is_one_token(found[at]) || words[at].size() > ShortWord::max_symbols) continue;
            initial_symbols(words[at], scratch.symbols);
            if (scratch.symbols.size() > ShortWord::max_symbols) continue;
            started[at] = active[left] = &states[left];
            active[left++]->start(scratch.symbols.view(), merges_);
        }
        while (left > 0)
            for (ShortWord* word : std::span(active, std::exchange(left, 0)))
                if (word->step(merges_)) active[left++] = word;
        for (size_t at = 0; at < words.size(); ++at, rows.end_row())
            if (started[at])
                started[at]->write(rows.values);
            else if (is_one_token(found[at]))
                rows.values.push_back(found[at]);
            else
                merge(words[at], rows.values, scratch, interrupt);
    }

private:
    static constexpr size_t common_chars = 384;

    bool is_one_token(uint32_t id) const { return id != no_id && is_one_token_[id]; }

    // Most words are one token. Marks each token whose text merges into that token, so that one lookup encodes it.
    void find_one_token_words(std::string_view tokens, bool ignores_merges) {
        ModelScratch scratch;
        InterruptPoll interrupt;
        Buffer<char32_t> chars;
        Buffer<uint32_t> ids;
        for_each_packed(tokens, [&](std::string_view token) {
            chars.clear();
            ids.clear();
            append(token, chars);
            if (!ignores_merges) merge(chars_of(chars), ids, scratch, interrupt);
            is_one_token_.push_back(ignores_merges || (ids.size() == 1 && ids[0] == is_one_token_.size()));
        });
    }

    uint32_t id_of(char32_t point, bool first, bool last) const {
        const Trie::Node node = trie_.after(first ? Trie::root : continuing_, point);
        return trie_.id(last ? trie_.after(node, suffix_) : node);
    }

    void initial_symbols(Chars word, Buffer<uint32_t>& symbols) const {
        symbols.clear();
        bool after_unknown = false;
        const auto write = [&](uint32_t id) {
            const bool fuses = std::exchange(after_unknown, id == no_id) && fuses_unknown_;
            if (id != no_id || (unknown_ != no_id && !fuses)) symbols.push_back(id == no_id ? unknown_ : id);
        };
        for (size_t at = 0; at < word.size(); ++at) {
            const bool first = at == 0, last = at + 1 == word.size() && !suffix_.empty();
            const uint32_t id =
                word[at] < common_chars && !last ? common_ids_[first][word[at]] : id_of(word[at], first, last);
            if (id != no_id || byte_ids_.empty()) {
                write(id);
                continue;
            }
            for (const uint8_t byte : utf8_of((first ? U"" : prefix_) + word[at] + (last ? suffix_ : U"")))
                write(byte_ids_[byte]);
        }
    }

    void merge(Chars word, Buffer<uint32_t>& ids, ModelScratch& scratch, InterruptPoll& interrupt) const {
        initial_symbols(word, scratch.symbols);
        reject_if(scratch.symbols.size() > UINT32_MAX / 2, "One word is too long to merge. Split its text.");
        if (scratch.symbols.size() > ShortWord::max_symbols) {
            merge_by_queue(scratch, interrupt);
            return ids.append(scratch.symbols.data(), scratch.symbols.size());
        }
        ShortWord merged;
        merged.start(scratch.symbols.view(), merges_);
        while (merged.step(merges_)) continue;
        merged.write(ids);
    }

    // For long words. A heap entry packs a rank and a position, and is skipped if its pair has since changed.
    void merge_by_queue(ModelScratch& scratch, InterruptPoll& interrupt) const {
        auto& [paths, symbols, queue, links] = scratch;
        const auto size = uint32_t(symbols.size());
        const auto merge_at = [&scratch, size, this](uint32_t at) {
            const bool is_pair = at < size && scratch.symbols[at] != no_id && scratch.links[at].after < size;
            if (!is_pair) return MergeTable::none;
            return merges_.find(scratch.symbols[at], scratch.symbols[scratch.links[at].after]);
        };
        const auto enqueue = [&scratch, &merge_at](uint32_t at) {
            const uint64_t merge = merge_at(at);
            if (merge == MergeTable::none) return;
            scratch.queue.push_back(merge >> 32 << 32 | at);
            std::push_heap(scratch.queue.begin(), scratch.queue.end(), std::greater());
        };
        links.resize(size);
        queue.clear();
        for (uint32_t at = 0; at < size; ++at) links[at] = {at - 1, at + 1};
        for (uint32_t at = 0; at < size; ++at, interrupt.tick()) enqueue(at);
        for (; queue.size() > 0; interrupt.tick(4)) {
            std::pop_heap(queue.begin(), queue.end(), std::greater());
            const uint64_t entry = queue.back();
            queue.set_end(&queue.back());
            const auto at = uint32_t(entry);
            const uint64_t merge = merge_at(at);
            if (merge >> 32 != entry >> 32) continue;
            symbols[at] = uint32_t(merge);
            symbols[links[at].after] = no_id;
            links[at].after = links[links[at].after].after;
            if (links[at].after < size) links[links[at].after].before = at;
            enqueue(links[at].before);
            enqueue(at);
        }
        symbols.set_end(std::remove(symbols.begin(), symbols.end(), no_id));
    }

    std::u32string prefix_, suffix_;  // for each character but a word's first, and for its last
    bool fuses_unknown_;
    Trie::Node continuing_ = trie_.after(Trie::root, prefix_);
    MergeTable merges_;
    uint32_t common_ids_[2][common_chars];
    std::vector<bool> is_one_token_;
};

}  // namespace lexarray::subwords
