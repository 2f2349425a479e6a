// Byte-pair encoding: a word starts as characters, and the leftmost pair of lowest rank is merged until none is left.
#pragma once

#include "subwords/models.hpp"

namespace lexarray::subwords {

class Bpe final : public Model {
public:
    Bpe(std::string_view tokens, uint32_t unknown, std::span<const uint32_t> byte_ids, std::span<const uint32_t> merges,
        Chars prefix, Chars suffix, bool fuses_unknown, bool ignores_merges)
        : Model(tokens, unknown, byte_ids, prefix, suffix), fuses_unknown_(fuses_unknown), merges_(merges) {
        require_below(merges, trie_.size());
        for (char32_t point = 0; point < common_chars; ++point)
            for (const bool first : {false, true}) common_ids_[first][point] = id_of(point, first, false);
        find_one_token_words(tokens, ignores_merges);
        if (prefix.empty() && suffix.empty() && !ignores_merges) find_joined_chars(tokens, merges);
    }

    // Whether no merge ever joins these two characters. The parts of a word on either side of them then merge
    // independently of each other.
    bool never_joins(char32_t left, char32_t right) const {
        const auto is_known = [&](char32_t point) { return point < common_chars && common_ids_[0][point] != no_id; };
        return !is_joined_.empty() && is_known(left) && is_known(right) && !is_joined_[left * common_chars + right];
    }

    void encode(std::span<const Chars> words, IdRows& rows, ModelScratch& scratch,
                InterruptPoll& interrupt) const override {
        Trie::Match matches[Trie::max_batch];
        trie_.longest_all(Trie::root, words, matches);
        uint32_t found[Trie::max_batch];
        for (size_t at = 0; at < words.size(); ++at)
            found[at] = matches[at].size() == words[at].size() ? matches[at].id() : no_id;
        ShortWord *started[Trie::max_batch] = {}, *active[Trie::max_batch];
        Buffer<ShortWord>& states = scratch.short_words;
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

    void find_joined_chars(std::string_view tokens, std::span<const uint32_t> merges) {
        std::vector<std::pair<char32_t, char32_t>> edges;  // of each token
        Buffer<char32_t> chars;
        for_each_packed(tokens, [&](std::string_view token) {
            chars.clear();
            append(token, chars);
            edges.push_back(token.empty() ? std::pair<char32_t, char32_t>(common_chars, common_chars)
                                          : std::pair(chars[0], chars.back()));
        });
        is_joined_.resize(common_chars * common_chars);
        for (size_t at = 0; at + 2 < merges.size(); at += 3) {
            const char32_t left = edges[merges[at]].second, right = edges[merges[at + 1]].first;
            if (left < common_chars && right < common_chars) is_joined_[left * common_chars + right] = true;
        }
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
        auto& [paths, symbols, queue, links, short_words] = scratch;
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

    bool fuses_unknown_;
    Trie::Node continuing_ = trie_.after(Trie::root, prefix_);
    MergeTable merges_;
    uint32_t common_ids_[2][common_chars];
    std::vector<bool> is_one_token_;
    std::vector<bool> is_joined_;  // for each pair of common characters; empty if the position in a word matters
};

}  // namespace lexarray::subwords
