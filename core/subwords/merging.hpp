// Byte-pair encoding: a word starts as letters, and the leftmost pair with the earliest merge is joined, until none is.
#pragma once

#include "subwords/models.hpp"
#include "subwords/pair_map.hpp"

namespace lexarray::subwords {

class Merging final : public Model {
public:
    struct Options {
        std::u32string prefix, suffix;  // for each letter but a word's first, and for its last
        bool fuses_unknown, prefers_whole;
    };

    // `merges` has triples of ids, earliest first: the two tokens and the one that they make.
    Merging(std::string_view tokens, uint32_t unknown, std::vector<uint32_t> byte_ids, std::span<const uint32_t> merges,
            Options options)
        : Model(tokens, unknown, std::move(byte_ids)),
          options_(std::move(options)),
          continuing_(trie_.after(Trie::root, options_.prefix)) {
        require_below(merges, trie_.size());
        for (size_t at = 0; at + 2 < merges.size(); at += 3)
            merges_.add(merges[at], merges[at + 1], 0) = uint64_t(at / 3) << 32 | merges[at + 2];
        for (char32_t letter = 0; letter < common_letters; ++letter)
            for (const bool first : {false, true}) common_ids_[first][letter] = id_of(letter, first, false);
        find_whole_words(tokens);
    }

    void encode(Letters word, Buffer<uint32_t>& ids, Workbench& bench, Pulse& pulse) const override {
        if (const uint32_t id = trie_.find(word); id != no_id && is_whole_[id]) return ids.push_back(id);
        merge(word, ids, bench, pulse);
    }

private:
    static constexpr size_t common_letters = 384, short_word = 48;
    static constexpr uint64_t no_merge = UINT64_MAX;

    // Most words are one token. Those whose merges really lead to it are then found by a look-up.
    void find_whole_words(std::string_view tokens) {
        Workbench bench;
        Pulse pulse;
        Buffer<char32_t> letters;
        Buffer<uint32_t> ids;
        for_each_packed(tokens, [&](std::string_view token) {
            letters.clear();
            ids.clear();
            append(token, letters);
            if (!options_.prefers_whole) merge(letters_of(letters), ids, bench, pulse);
            is_whole_.push_back(options_.prefers_whole || (ids.size() == 1 && ids[0] == is_whole_.size()));
        });
    }

    uint32_t id_of(char32_t letter, bool first, bool last) const {
        const Trie::Node node = trie_.after(first ? Trie::root : continuing_, letter);
        return trie_.id(last ? trie_.after(node, options_.suffix) : node);
    }

    void spell(Letters word, Buffer<uint32_t>& symbols) const {
        bool after_unknown = false;
        const auto write = [&](uint32_t id) {
            const bool fuses = std::exchange(after_unknown, id == no_id) && options_.fuses_unknown;
            if (id != no_id || (unknown_ != no_id && !fuses)) symbols.push_back(id == no_id ? unknown_ : id);
        };
        for (size_t at = 0; at < word.size(); ++at) {
            const bool first = at == 0, last = at + 1 == word.size() && !options_.suffix.empty();
            const uint32_t id =
                word[at] < common_letters && !last ? common_ids_[first][word[at]] : id_of(word[at], first, last);
            if (id != no_id || byte_ids_.empty()) {
                write(id);
                continue;
            }
            for (const uint8_t byte :
                 utf8_of((first ? U"" : options_.prefix) + word[at] + (last ? options_.suffix : U"")))
                write(byte_ids_[byte]);
        }
    }

    // Its rank, above the token that it makes.
    uint64_t merge_of(uint32_t left, uint32_t right) const {
        const uint64_t* found = merges_.find(left, right);
        return found ? *found : no_merge;
    }

    void merge(Letters word, Buffer<uint32_t>& ids, Workbench& bench, Pulse& pulse) const {
        bench.symbols.clear();
        spell(word, bench.symbols);
        if (bench.symbols.size() > UINT32_MAX / 2)
            throw std::length_error("One word is too long to merge. Split its text.");
        if (bench.symbols.size() > short_word)
            merge_by_queue(bench, pulse);
        else if (bench.symbols.size() > 1)
            merge_by_scanning(bench.symbols);
        ids.append(bench.symbols.data(), bench.symbols.size());
    }

    void merge_by_scanning(Buffer<uint32_t>& symbols) const {
        uint64_t merges[short_word];  // of each symbol and the next
        size_t pairs = symbols.size() - 1;
        for (size_t at = 0; at < pairs; ++at) merges[at] = merge_of(symbols[at], symbols[at + 1]);
        while (pairs > 0) {
            uint64_t best = no_merge;
            for (size_t at = 0; at < pairs; ++at) best = std::min(best, (merges[at] & ~uint64_t{UINT32_MAX}) | at);
            if (best >> 32 == no_merge >> 32) break;
            const size_t place = uint32_t(best);
            symbols[place] = uint32_t(merges[place]);
            for (size_t at = place + 1; at < pairs; ++at) {
                symbols[at] = symbols[at + 1];
                merges[at - 1] = merges[at];
            }
            if (--pairs > place) merges[place] = merge_of(symbols[place], symbols[place + 1]);
            if (place > 0) merges[place - 1] = merge_of(symbols[place - 1], symbols[place]);
        }
        symbols.resize(pairs + 1);
    }

    // The queue holds a rank above a place. An entry whose pair has changed since is passed over.
    void merge_by_queue(Workbench& bench, Pulse& pulse) const {
        auto& [paths, symbols, queue, links] = bench;
        const auto size = uint32_t(symbols.size());
        const auto merge_at = [&bench, size, this](uint32_t at) {
            const bool is_pair = at < size && bench.symbols[at] != no_id && bench.links[at].after < size;
            return is_pair ? merge_of(bench.symbols[at], bench.symbols[bench.links[at].after]) : no_merge;
        };
        const auto offer = [&bench, &merge_at](uint32_t at) {
            const uint64_t merge = merge_at(at);
            if (merge == no_merge) return;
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

    Options options_;
    Trie::Node continuing_;
    PairMap<uint64_t> merges_;
    uint32_t common_ids_[2][common_letters];
    std::vector<bool> is_whole_;
};

}  // namespace lexarray::subwords
