// A whole subword tokenizer, from a text or a chunk of one to ids.
#pragma once

#include "subwords/cutting.hpp"
#include "subwords/models.hpp"
#include "subwords/recent_words.hpp"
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
        Buffer<char32_t> text, bytes;
        std::vector<Letters> words, parts;
        std::unique_ptr<RecentWords> recent;  // optional
    };

    void encode(Letters text, Place place, Buffer<uint32_t>& ids, Scratch& scratch) const {
        Matching& work = scratch.matching;
        typed_tokens->cut(text, ids, work.pulse, [&](Letters typed, bool opens) {
            const Place outer = opens ? place : Place::after_token;
            const Letters normal = normalizer.apply(typed, outer, scratch.normalized, work);
            normalized_tokens->cut(normal, ids, work.pulse, [&](Letters stretch, bool opens_typed) {
                const Place inner = opens_typed ? outer : Place::after_token;
                encode_words(marker.apply(stretch, inner, scratch.marked, work), ids, scratch);
            });
        });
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
    void encode_words(Letters text, Buffer<uint32_t>& ids, Scratch& scratch) const {
        scratch.words.clear();
        if (!text.empty()) scratch.words.push_back(text);
        for (const Split& split : splits) {
            scratch.parts.clear();
            for (const Letters word : scratch.words) split.cut(word, scratch.parts, scratch.matching);
            std::swap(scratch.words, scratch.parts);
        }
        for (const Letters word : scratch.words) {
            const auto encode = [&] {
                model->encode(byte_letters.empty() ? word : as_bytes(word, scratch.bytes), ids, scratch.bench,
                              scratch.matching.pulse);
            };
            scratch.recent ? scratch.recent->append(word, ids, encode) : encode();
            scratch.matching.pulse.beat(word.size());
        }
    }

    Letters as_bytes(Letters word, Buffer<char32_t>& buffer) const {
        char32_t *const first = buffer.spare(word.size() * 4), *out = first;
        for (const char32_t letter : word) {
            uint8_t bytes[4];
            for (const uint8_t byte : std::span(bytes, write_utf8(letter, bytes))) *out++ = byte_letters[byte];
        }
        return {first, size_t(out - first)};
    }
};

}  // namespace lexarray::subwords
