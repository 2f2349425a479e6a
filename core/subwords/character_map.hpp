// SentencePiece's character map: a double-array trie over UTF-8, and then the replacements, each ending in a NUL.
#pragma once

#include "subwords/normalizer.hpp"

namespace lexarray::subwords {

// As in Hugging Face tokenizers, a grapheme of under six bytes that starts with a key is replaced as a whole. Any other
// is replaced character by character.
class CharacterMap final : public NormalizerStep {
public:
    // Only a text with one of the `joining` characters can contain a short grapheme of several characters.
    CharacterMap(std::string_view map, std::shared_ptr<Pattern> grapheme, const CharSet& joining)
        : grapheme_(std::move(grapheme)) {
        const size_t size = map.size() < 4 ? 0 : load<uint32_t>(map.data());
        reject_if(size < 4 || size % 4 != 0 || size > map.size() - 4, "its precompiled_charsmap is cut off");
        units_.resize(size / 4);
        std::memcpy(units_.data(), map.data() + 4, size);
        replacements_ = map.substr(4 + size);
        std::vector<uint32_t> bounds;
        for (char32_t point = 0; point <= 0x10000; ++point) {
            const bool affected = point == 0x10000 || joining.has(point) || look_up({&point, 1}).replacement;
            if (affected != (bounds.size() % 2 == 1)) bounds.push_back(point);
        }
        bounds.push_back(invalid_char);
        affected_ = CharSet(std::move(bounds));
    }

    bool begins_key(Chars chars) const { return look_up(chars).begins_key; }

    Chars apply(Chars text, Origin, StepOutput out, MatchState& state) const override {
        if (!affected_.has_any(text)) return text;
        size_t skipped = 0;
        const auto count_sources = [&](size_t used) {
            if (!out.sources) return;
            for (; out.sources->size() < out.chars.size(); used -= used > 0) out.sources->push_back(used > 0);
            out.sources->size() > 0 ? out.sources->back() += uint32_t(used) : skipped += used;
        };
        grapheme_->find_all(text, state, [&](size_t begin, size_t end) {
            const Chars grapheme = text.substr(begin, end - begin);
            if (grapheme.size() > 1 && grapheme.size() < 6 && utf8_of(grapheme).size() < 6 &&
                replace(grapheme, out.chars))
                return count_sources(grapheme.size());
            for (const char32_t& point : grapheme) {
                if (!replace({&point, 1}, out.chars)) out.chars.push_back(point);
                count_sources(1);
            }
        });
        out.counts_to_sources(skipped);
        return chars_of(out.chars);
    }

private:
    static constexpr size_t longest_replacement = 256;
    struct Found {
        bool begins_key;
        std::optional<size_t> replacement;  // its offset, for the shortest key that is a prefix of the characters
    };

    uint32_t unit(size_t at) const { return at < units_.size() ? units_[at] : 0; }
    static size_t offset(uint32_t unit) { return size_t(unit >> 10) << (unit & 512 ? 8 : 0); }

    Found look_up(Chars chars) const {
        size_t node = offset(unit(0));
        for (const char32_t point : chars) {
            uint8_t bytes[4];
            for (const uint8_t byte : std::span(bytes, write_utf8(point, bytes))) {
                const uint32_t next = unit(node ^= byte);
                if (byte == 0 || (next & 0x800000FF) != byte) return {false, {}};
                node ^= offset(next);
                if (next & 256) return {true, unit(node) & 0x7FFFFFFF};
            }
        }
        return {true, {}};
    }

    bool replace(Chars chars, Buffer<char32_t>& out) const {
        const std::optional<size_t> begin = look_up(chars).replacement;
        if (!begin) return false;
        const auto rest =
            std::string_view(replacements_).substr(std::min(*begin, replacements_.size()), longest_replacement);
        const size_t first = out.size(), size = rest.find('\0');
        append(rest.substr(0, size), out);
        reject_if(size == rest.npos || std::find(out.begin() + first, out.end(), invalid_char) != out.end(),
                  "This tokenizer's precompiled_charsmap is damaged. Copy its file again.");
        return true;
    }

    std::shared_ptr<Pattern> grapheme_;
    std::vector<uint32_t> units_;
    std::string replacements_;
    CharSet affected_;
};

}  // namespace lexarray::subwords
