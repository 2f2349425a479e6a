// The known surface forms of morphemes, as a trie whose edges are stored in one hash table.
#pragma once

#include "base/buffer.hpp"
#include "korean/word.hpp"

namespace lexarray::korean {

// One analysis of a surface form. `left` and `right` are its connection classes toward its neighbors.
struct Entry {
    int16_t score;
    uint16_t left, right, pattern;
    uint32_t next;    // the next entry with the same surface form, or 0
    uint32_t lexeme;  // a hash of its first morpheme, which its other inflections share
};

struct Morpheme {
    std::string form;
    uint8_t tag;
};

// Turns a surface form into morphemes: drop its last `dropped` characters, then append the first morpheme's form.
struct Pattern {
    size_t dropped;
    std::vector<Morpheme> morphemes;
};

class Dictionary {
public:
    // The first entries have no surface form. They stand for unknown words: Hangul by length, then the other scripts.
    static constexpr size_t longest_unknown = 10, unknowns = longest_unknown + size_t(Script::url);
    static uint32_t unknown(Script script, size_t size) {
        return uint32_t(script == Script::hangul ? std::min(size, longest_unknown) - 1
                                                 : longest_unknown - 1 + size_t(script));
    }

    // `fields` has each entry's score, left, right and pattern. `chars` has the surface forms, and `sizes` their sizes.
    Dictionary(std::span<const int16_t> fields, std::span<const uint8_t> sizes, std::span<const uint16_t> chars,
               std::span<const Pattern> patterns)
        : entries_(sizes.size()) {
        reject_if(sizes.size() < unknowns || fields.size() != 4 * sizes.size() || sizes.size() >= 1 << 21 ||
                      chars.size() >= 1 << 22,
                  "the dictionary is malformed or too large");
        // Count the trie's edges. The count is exact if the forms are sorted, and otherwise an upper bound.
        size_t edges = 0, at = 0;
        for (size_t id = 0; id < sizes.size(); at += sizes[id++]) {
            reject_if(at + sizes[id] > chars.size(), "a dictionary entry is truncated");
            size_t common = 0;
            while (id && common < std::min(sizes[id], sizes[id - 1]) &&
                   chars[at + common] == chars[at - sizes[id - 1] + common])
                ++common;
            edges += sizes[id] - common;
        }
        slots_.resize(root_slots + edges * 2 + 1, 0);
        for (size_t id = sizes.size(); id-- > 0; at -= sizes[id]) {
            const int16_t* values = &fields[4 * id];
            const auto surface = chars.subspan(at - sizes[id], sizes[id]);
            const auto pattern = uint16_t(values[3]);
            reject_if(pattern >= patterns.size() || patterns[pattern].morphemes.empty(),
                      "a dictionary entry has no pattern");
            entries_[id] = {
                values[0], uint16_t(values[1]), uint16_t(values[2]), pattern, 0, lexeme_of(surface, patterns[pattern])};
            if (!surface.empty()) add(surface, uint32_t(id));
        }
    }

    size_t size() const { return entries_.size(); }
    const Entry& operator[](size_t id) const { return entries_[id]; }

    // Calls use(end, first entry) for each surface form that matches at `begin`, shortest first.
    template <class Use>
    void find(const Word& word, size_t begin, Use use) const {
        size_t node = word.keys[begin];
        for (size_t end = begin + 1;; ++end) {
            const uint64_t slot = slots_[node];
            if ((slot & entry_bits) && word.is_boundary(end)) use(end, uint32_t(slot & entry_bits));
            if (end == word.size() || !(slot & has_children) || !slots_[node = find_slot(node, word.keys[end])]) return;
        }
    }

    // Prefetches the slots that `find` most likely needs, so that their cache misses overlap.
    void prefetch_entry(const Word& word) const {
        for (size_t at = 0; at + 1 < word.size(); ++at) {
            const size_t second = home(edge(word.keys[at], word.keys[at + 1]));
            prefetch(&slots_[second]);
            if (at + 2 < word.size()) prefetch(&slots_[home(edge(second, word.keys[at + 2]))]);
        }
    }

private:
    // A slot packs its parent, its character, whether it has children, and its first entry. The first character of a
    // surface form indexes a root slot directly.
    static constexpr size_t root_slots = 1 << 16;
    static constexpr uint64_t has_children = 1 << 21, entry_bits = has_children - 1;
    static uint64_t edge(size_t parent, uint16_t character) { return (uint64_t(parent + 1) << 16 | character) << 22; }

    // FNV-1a over the first morpheme's code points and its tag.
    static uint32_t lexeme_of(std::span<const uint16_t> surface, const Pattern& pattern) {
        uint32_t hash = 0x811C9DC5;
        const auto add = [&](uint32_t value) { hash = (hash ^ value) * 0x01000193; };
        for (const uint16_t point : surface.first(surface.size() - std::min(pattern.dropped, surface.size())))
            add(point);
        const auto& [form, tag] = pattern.morphemes[0];
        for (Cursor<uint8_t, true> cursor({form.data(), form.size(), Text::Form::utf8}); cursor.at < cursor.end;)
            add(cursor.next());
        add(tag);
        return hash;
    }

    size_t home(uint64_t key) const {
        return root_slots + ((((key >> 22) * 0x9E3779B97F4A7C15) >> 32) * (slots_.size() - root_slots) >> 32);
    }

    // Returns the edge's slot, or the empty one where it would go.
    size_t find_slot(size_t parent, uint16_t character) const {
        const uint64_t key = edge(parent, character);
        size_t at = home(key);
        while (slots_[at] && (slots_[at] ^ key) >> 22) at = at + 1 < slots_.size() ? at + 1 : root_slots;
        return at;
    }

    void add(std::span<const uint16_t> chars, uint32_t id) {
        size_t node = chars[0];
        for (const uint16_t character : chars.subspan(1)) {
            slots_[node] |= has_children;
            const size_t child = find_slot(node, character);
            slots_[child] |= edge(node, character);
            node = child;
        }
        entries_[id].next = slots_[node] & entry_bits;
        slots_[node] = (slots_[node] & ~entry_bits) | id;
    }

    Buffer<Entry> entries_;
    Buffer<uint64_t> slots_;
};

}  // namespace lexarray::korean
