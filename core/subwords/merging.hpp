// Byte-pair encoding: a word starts as letters, and the leftmost pair with the earliest merge is joined, until none is.
#pragma once

#include "subwords/merge_table.hpp"
#include "subwords/models.hpp"

namespace lexarray::subwords {

// A word that is merged a step at a time, so that several can take turns while their look-ups are under way.
// No symbol moves, and one that merges with none stands at each end, so that few branches depend on the letters.
class ShortWord {
public:
    static constexpr size_t most_symbols = 48;

    void start(std::span<const uint32_t> symbols, const MergeTable& table) {
        size_ = symbols.size();
        left_ = (uint64_t{4} << size_) - 1;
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
        const size_t at = best >> 32 & 63, gone = after(at);
        symbols_[at] = uint32_t(best);
        merges_[gone] = MergeTable::none;
        left_ ^= uint64_t{1} << gone;
        changed_[0] = {at, table.begin(symbols_[at], symbols_[after(at)])};
        changed_[1] = {before(at), table.begin(symbols_[before(at)], symbols_[at])};
        return true;
    }

    void write(Buffer<uint32_t>& ids) const {
        for (size_t at = 1; at <= size_; at = after(at)) ids.push_back(symbols_[at]);
    }

private:
    size_t after(size_t at) const { return at + 1 + size_t(std::countr_zero(left_ >> (at + 1))); }
    size_t before(size_t at) const { return size_t(std::bit_width(left_ & ((uint64_t{1} << at) - 1))) - 1; }

    struct Pair {
        size_t at;
        MergeTable::Lookup lookup;
    };
    Pair changed_[2];  // by the last step. Before the first, they lie at the left end, which is never read.
    size_t size_;
    uint64_t left_;  // a bit for each symbol that is still there
    uint32_t symbols_[most_symbols + 2];
    uint64_t merges_[most_symbols + 1];  // of each symbol and the next, with the former's place
};

class Merging final : public Model {
public:
    Merging(std::string_view tokens, uint32_t unknown, std::span<const uint32_t> byte_ids,
            std::span<const uint32_t> merges, Letters prefix, Letters suffix, bool fuses_unknown, bool prefers_whole)
        : Model(tokens, unknown, byte_ids),
          prefix_(prefix),
          suffix_(suffix),
          fuses_unknown_(fuses_unknown),

          merges_(merges) {
        require_below(merges, trie_.size());
        for (char32_t letter = 0; letter < common_letters; ++letter)
            for (const bool first : {false, true}) common_ids_[first][letter] = id_of(letter, first, false);
        find_whole_words(tokens, prefers_whole);
    }

    void encode(Letters word, Buffer<uint32_t>& ids, Workbench& bench, Pulse& pulse) const override {
        if (const uint32_t id = trie_.find(word); is_whole(id)) return ids.push_back(id);
        merge(word, ids, bench, pulse);
    }

    // A row for each of up to Trie::most_at_once words. Those that need merging take turns, a merge at a time.
    void encode_all(std::span<const Letters> words, IdRows& rows, Buffer<ShortWord>& room, Workbench& bench,
                    Pulse& pulse) const {
        uint32_t found[Trie::most_at_once];
        ShortWord *begun[Trie::most_at_once] = {}, *going[Trie::most_at_once];
        trie_.find_all(words, found);
        room.resize(words.size());
        size_t left = 0;
        for (size_t at = 0; at < words.size(); ++at) {
            if (is_whole(found[at]) || words[at].size() > ShortWord::most_symbols) continue;
            spell(words[at], bench.symbols);
            if (bench.symbols.size() > ShortWord::most_symbols) continue;
            begun[at] = going[left] = &room[left];
            going[left++]->start(bench.symbols.view(), merges_);
        }
        while (left > 0)
            for (ShortWord* word : std::span(going, std::exchange(left, 0)))
                if (word->step(merges_)) going[left++] = word;
        for (size_t at = 0; at < words.size(); ++at, rows.end_row())
            if (begun[at])
                begun[at]->write(rows.values);
            else if (is_whole(found[at]))
                rows.values.push_back(found[at]);
            else
                merge(words[at], rows.values, bench, pulse);
    }

private:
    static constexpr size_t common_letters = 384;

    bool is_whole(uint32_t id) const { return id != no_id && is_whole_[id]; }

    // Most words are one token. Those whose merges really lead to it are then found by a look-up.
    void find_whole_words(std::string_view tokens, bool prefers_whole) {
        Workbench bench;
        Pulse pulse;
        Buffer<char32_t> letters;
        Buffer<uint32_t> ids;
        for_each_packed(tokens, [&](std::string_view token) {
            letters.clear();
            ids.clear();
            append(token, letters);
            if (!prefers_whole) merge(letters_of(letters), ids, bench, pulse);
            is_whole_.push_back(prefers_whole || (ids.size() == 1 && ids[0] == is_whole_.size()));
        });
    }

    uint32_t id_of(char32_t letter, bool first, bool last) const {
        const Trie::Node node = trie_.after(first ? Trie::root : continuing_, letter);
        return trie_.id(last ? trie_.after(node, suffix_) : node);
    }

    void spell(Letters word, Buffer<uint32_t>& symbols) const {
        symbols.clear();
        bool after_unknown = false;
        const auto write = [&](uint32_t id) {
            const bool fuses = std::exchange(after_unknown, id == no_id) && fuses_unknown_;
            if (id != no_id || (unknown_ != no_id && !fuses)) symbols.push_back(id == no_id ? unknown_ : id);
        };
        for (size_t at = 0; at < word.size(); ++at) {
            const bool first = at == 0, last = at + 1 == word.size() && !suffix_.empty();
            const uint32_t id =
                word[at] < common_letters && !last ? common_ids_[first][word[at]] : id_of(word[at], first, last);
            if (id != no_id || byte_ids_.empty()) {
                write(id);
                continue;
            }
            for (const uint8_t byte : utf8_of((first ? U"" : prefix_) + word[at] + (last ? suffix_ : U"")))
                write(byte_ids_[byte]);
        }
    }

    void merge(Letters word, Buffer<uint32_t>& ids, Workbench& bench, Pulse& pulse) const {
        spell(word, bench.symbols);
        if (bench.symbols.size() > UINT32_MAX / 2)
            throw std::length_error("One word is too long to merge. Split its text.");
        if (bench.symbols.size() > ShortWord::most_symbols) {
            merge_by_queue(bench, pulse);
            return ids.append(bench.symbols.data(), bench.symbols.size());
        }
        ShortWord merged;
        merged.start(bench.symbols.view(), merges_);
        while (merged.step(merges_)) continue;
        merged.write(ids);
    }

    // The queue holds a rank above a place. An entry whose pair has changed since is passed over.
    void merge_by_queue(Workbench& bench, Pulse& pulse) const {
        auto& [paths, symbols, queue, links] = bench;
        const auto size = uint32_t(symbols.size());
        const auto merge_at = [&bench, size, this](uint32_t at) {
            const bool is_pair = at < size && bench.symbols[at] != no_id && bench.links[at].after < size;
            return is_pair ? merges_.find(bench.symbols[at], bench.symbols[bench.links[at].after]) : MergeTable::none;
        };
        const auto offer = [&bench, &merge_at](uint32_t at) {
            const uint64_t merge = merge_at(at);
            if (merge == MergeTable::none) return;
            bench.queue.push_back(merge >> 32 << 32 | at);
            std::push_heap(bench.queue.begin(), bench.queue.end(), std::greater());
        };
        links.resize(size);
        queue.clear();
        for (uint32_t at = 0; at < size; ++at) links[at] = {at - 1, at + 1};
        for (uint32_t at = 0; at < size; ++at, pulse.beat()) offer(at);
        for (; queue.size() > 0; pulse.beat(4)) {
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
            offer(links[at].before);
            offer(at);
        }
        symbols.set_end(std::remove(symbols.begin(), symbols.end(), no_id));
    }

    std::u32string prefix_, suffix_;  // for each character but a word's first, and for its last
    bool fuses_unknown_;
    Trie::Node continuing_ = trie_.after(Trie::root, prefix_);
    MergeTable merges_;
    uint32_t common_ids_[2][common_letters];
    std::vector<bool> is_whole_;
};

}  // namespace lexarray::subwords
