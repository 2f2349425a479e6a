// A whole subword tokenizer, from a text or a chunk of one to ids.
#pragma once

#include "subwords/cutting.hpp"
#include "subwords/models.hpp"
#include "subwords/rewriting.hpp"
#include "words/chunks.hpp"

namespace lexarray::subwords {

// The members are its stages, in order.
struct Tokenizer {
    // One thread's.
    struct Scratch {
        Matching matching;
        Workbench bench;
        Rewriting::Scratch normalized, marked;
        Buffer<char32_t> text, spelled;
        std::vector<Letters> words, parts;
    };

    // Every stage but the model. In order, appends the id of each added token, and calls use(word) for the rest.
    template <class Use>
    void cut(Letters text, Place place, Buffer<uint32_t>& ids, Scratch& scratch, Use use) const {
        Matching& work = scratch.matching;
        typed_tokens->cut(text, ids, work.pulse, [&](Letters typed, bool opens) {
            const Place outer = opens ? place : Place::after_token;
            const Letters normal = normalizer.apply(typed, outer, scratch.normalized, work);
            normalized_tokens->cut(normal, ids, work.pulse, [&](Letters stretch, bool opens_typed) {
                const Place inner = opens_typed ? outer : Place::after_token;
                for (const Letters word : words_of(marker.apply(stretch, inner, scratch.marked, work), scratch)) {
                    use(word);
                    work.pulse.beat(word.size());
                }
            });
        });
    }

    void encode_word(Letters word, Buffer<uint32_t>& ids, Scratch& scratch) const {
        if (!byte_letters.empty()) {
            scratch.spelled.clear();
            spell(word, scratch.spelled);
            word = letters_of(scratch.spelled);
        }
        model->encode(word, ids, scratch.bench, scratch.matching.pulse);
    }

    // Appends the word as the model sees it.
    void spell(Letters word, Buffer<char32_t>& to) const {
        if (byte_letters.empty()) return append(word, to);
        char32_t* out = to.spare(word.size() * 4);
        for (const char32_t letter : word) {
            uint8_t bytes[4];
            for (const uint8_t byte : std::span(bytes, write_utf8(letter, bytes))) *out++ = byte_letters[byte];
        }
        to.set_end(out);
    }

    // How each of the first 65,536 letters ends a chunk. A `blank` letter is one that a space could join.
    Buffer<Ending> endings(const CharSet& blank, const CharSet& clinging) const {
        Scratch scratch;
        Buffer<Ending> found;
        const auto normalized = [&](Letters text) {
            return normalizer.apply(text, Place::inside, scratch.normalized, scratch.matching);
        };
        const auto blanks = [&](Letters text) {
            return std::ranges::count_if(text, [&](char32_t one) { return blank.has(one); });
        };
        for (char32_t letter = 0; letter < 0x10000; ++letter) {
            // A step that strips a text's end would hide the blanks that the letter becomes inside one.
            const char32_t followed[] = {letter, U'x'};
            const auto blanks_inside = blanks(normalized({followed, 2}));
            const Letters normal = normalized({&letter, 1});
            if (blank.has(letter) || blanks_inside > blanks(normal))
                found.push_back(Ending::loose);
            else if (clinging.has(letter))
                found.push_back(blank.has_any(normal) ? Ending::loose : Ending::clinging);
            else
                found.push_back(normal.empty() || blank.has(normal.back()) ? Ending::loose : Ending::solid);
        }
        return found;
    }

    std::shared_ptr<AddedTokens> typed_tokens;
    Rewriting normalizer;
    std::shared_ptr<AddedTokens> normalized_tokens;
    Rewriting marker;  // of the starts of words
    std::vector<Split> splits;
    std::u32string byte_letters;  // if the model sees bytes, the letter for each
    std::shared_ptr<Model> model;

private:
    std::span<const Letters> words_of(Letters text, Scratch& scratch) const {
        scratch.words.clear();
        if (!text.empty()) scratch.words.push_back(text);
        for (const Split& split : splits) {
            scratch.parts.clear();
            for (const Letters word : scratch.words) split.cut(word, scratch.parts, scratch.matching);
            std::swap(scratch.words, scratch.parts);
        }
        return scratch.words;
    }
};

// The ids of short words that were met lately, for callers that see one text at a time.
class RecentWords {
public:
    // Appends the word's ids. `encode` does that for a word which is not remembered.
    template <class Encode>
    void append(Letters word, Buffer<uint32_t>& ids, Encode encode) {
        if (word.empty() || word.size() > most_letters) return encode();
        uint32_t hash = 0;
        for (const char32_t letter : word) hash = (hash + letter) * 0x9E3779B1u;
        Entry& entry = entries_[hash >> (32 - bits)];
        if (Letters(entry.letters, entry.size) == word) return ids.append(entry.ids, entry.count);
        const size_t before = ids.size();
        encode();
        if (ids.size() - before > most_ids) return;
        entry.size = uint16_t(word.copy(entry.letters, most_letters));
        entry.count = uint16_t(std::copy(ids.begin() + before, ids.end(), entry.ids) - entry.ids);
    }

private:
    static constexpr size_t bits = 13, most_letters = 12, most_ids = 3;
    struct alignas(64) Entry {
        char32_t letters[most_letters];
        uint32_t ids[most_ids];
        uint16_t size, count;
    };

    std::vector<Entry> entries_{size_t{1} << bits};
};

}  // namespace lexarray::subwords
