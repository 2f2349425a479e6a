// A complete subword tokenizer, which turns a text or a chunk of one into ids.
#pragma once

#include "subwords/models.hpp"
#include "subwords/normalizer.hpp"
#include "subwords/pre_tokenizer.hpp"
#include "words/chunks.hpp"

namespace lexarray::subwords {

// Its data members are the stages, in the order in which they run.
struct Tokenizer {
    // Each thread has its own.
    struct Scratch {
        MatchState match_state;
        ModelScratch model_scratch;
        Normalizer::Scratch normalized, marked;
        Buffer<char32_t> text, mapped;
        std::vector<Chars> words, mapped_words, parts;
    };

    // Runs the stages before the model. In order, calls on_token(id, its text) for each added token, and use(word).
    template <class OnToken, class Use>
    void pre_tokenize(Chars text, Origin origin, Scratch& scratch, OnToken on_token, Use use) const {
        MatchState& state = scratch.match_state;
        raw_tokens->split(text, state.interrupt, on_token, [&](Chars raw, bool starts_text) {
            const Origin outer = starts_text ? origin : Origin::after_token;
            const Chars normal = normalizer.apply(raw, outer, scratch.normalized, state);
            normalized_tokens->split(normal, state.interrupt, on_token, [&](Chars segment, bool starts_raw) {
                const Origin inner = starts_raw ? outer : Origin::after_token;
                const Chars marked = word_marker.apply(segment, inner, scratch.marked, state);
                for (const Chars word : split_all(splits, marked, scratch.words, scratch)) {
                    use(word);
                    state.interrupt.tick(word.size());
                }
            });
        });
    }

    // Appends the word as the model sees it. A byte-level model sees one character per UTF-8 byte.
    void map_bytes(Chars word, Buffer<char32_t>& to) const {
        if (byte_chars.empty()) return append(word, to);
        char32_t* out = to.make_room(word.size() * 4);
        for (const char32_t point : word) {
            uint8_t bytes[4];
            for (const uint8_t byte : std::span(bytes, write_utf8(point, bytes))) *out++ = byte_chars[byte];
        }
        to.set_end(out);
    }

    // Returns the parts of a word whose bytes are mapped.
    std::span<const Chars> split_bytes(Chars mapped, Scratch& scratch) const {
        return split_all(byte_splits, mapped, scratch.mapped_words, scratch);
    }

    // Returns the ChunkEnd of each of the first 65,536 characters. `blank` ones can share a word with the next space.
    Buffer<ChunkEnd> chunk_ends(const CharSet& blank, const CharSet& combining) const {
        Scratch scratch;
        Buffer<ChunkEnd> found;
        const auto normalized = [&](Chars text) {
            return normalizer.apply(text, Origin::inside, scratch.normalized, scratch.match_state);
        };
        const auto blanks = [&](Chars text) {
            return std::ranges::count_if(text, [&](char32_t point) { return blank.has(point); });
        };
        for (char32_t point = 0; point < 0x10000; ++point) {
            // The "x" keeps a step that strips the end of a text from hiding the blanks that the character becomes.
            const char32_t followed[] = {point, U'x'};
            const auto blanks_inside = blanks(normalized({followed, 2}));
            const Chars normal = normalized({&point, 1});
            if (blank.has(point) || blanks_inside > blanks(normal))
                found.push_back(ChunkEnd::unsafe);
            else if (combining.has(point))
                found.push_back(blank.has_any(normal) ? ChunkEnd::unsafe : ChunkEnd::combining);
            else
                found.push_back(normal.empty() || blank.has(normal.back()) ? ChunkEnd::unsafe : ChunkEnd::safe);
        }
        return found;
    }

    std::shared_ptr<AddedTokens> raw_tokens;
    Normalizer normalizer;
    std::shared_ptr<AddedTokens> normalized_tokens;
    Normalizer word_marker;  // marks the starts of words, as Metaspace does
    std::vector<Split> splits;
    std::u32string byte_chars;       // for a byte-level model, the character for each byte
    std::vector<Split> byte_splits;  // those that see these characters
    std::shared_ptr<Model> model;

private:
    static std::span<const Chars> split_all(const std::vector<Split>& splits, Chars text, std::vector<Chars>& words,
                                            Scratch& scratch) {
        words.clear();
        if (!text.empty()) words.push_back(text);
        for (const Split& split : splits) {
            scratch.parts.clear();
            for (const Chars word : words) split.split(word, scratch.parts, scratch.match_state);
            std::swap(words, scratch.parts);
        }
        return words;
    }
};

}  // namespace lexarray::subwords
