// SentencePiece's character map: a double-array trie over UTF-8, and then the replacements, each ending in a NUL.
#pragma once

#include "subwords/rewriting.hpp"

namespace lexarray::subwords {

// As in tokenizers, a grapheme under six bytes is replaced whole if it begins with a key, and any other by letter.
class CharacterMap final : public Rewrite {
public:
    // Only a text with one of the `joining` letters can hold a short grapheme of several.
    CharacterMap(std::string_view map, std::shared_ptr<Pattern> grapheme, const CharSet& joining)
        : grapheme_(std::move(grapheme)) {
        const size_t size = map.size() < 4 ? 0 : load<uint32_t>(map.data());
        reject_if(size < 4 || size % 4 != 0 || size > map.size() - 4, "its precompiled_charsmap is cut off");
        units_.resize(size / 4);
        std::memcpy(units_.data(), map.data() + 4, size);
        replacements_ = map.substr(4 + size);
        std::vector<uint32_t> bounds;
        for (char32_t letter = 0; letter <= 0x10000; ++letter) {
            const bool touched = letter == 0x10000 || joining.has(letter) || look_up({&letter, 1}).replacement;
            if (touched != (bounds.size() % 2 == 1)) bounds.push_back(letter);
        }
        bounds.push_back(not_a_letter);
        touched_ = CharSet(std::move(bounds));
    }

    bool begins_key(Letters letters) const { return look_up(letters).begins_key; }

    Letters apply(Letters text, Place, Buffer<char32_t>& out, Matching& work) const override {
        if (!touched_.has_any(text)) return text;
        grapheme_->find_all(text, work, [&](size_t begin, size_t end) {
            const Letters grapheme = text.substr(begin, end - begin);
            if (grapheme.size() > 1 && grapheme.size() < 6 && utf8_of(grapheme).size() < 6 && replace(grapheme, out))
                return;
            for (const char32_t& letter : grapheme)
                if (!replace({&letter, 1}, out)) out.push_back(letter);
        });
        return letters_of(out);
    }

private:
    static constexpr size_t longest_replacement = 256;
    struct Found {
        bool begins_key;
        std::optional<size_t> replacement;  // of the shortest key that the letters begin with
    };

    uint32_t unit(size_t at) const { return at < units_.size() ? units_[at] : 0; }
    static size_t offset(uint32_t unit) { return size_t(unit >> 10) << (unit & 512 ? 8 : 0); }

    Found look_up(Letters letters) const {
        size_t node = offset(unit(0));
        for (const char32_t letter : letters) {
            uint8_t bytes[4];
            for (const uint8_t byte : std::span(bytes, write_utf8(letter, bytes))) {
                const uint32_t next = unit(node ^= byte);
                if (byte == 0 || (next & 0x800000FF) != byte) return {false, {}};
                node ^= offset(next);
                if (next & 256) return {true, unit(node) & 0x7FFFFFFF};
            }
        }
        return {true, {}};
    }

    bool replace(Letters letters, Buffer<char32_t>& out) const {
        const std::optional<size_t> begin = look_up(letters).replacement;
        if (!begin) return false;
        const auto rest =
            std::string_view(replacements_).substr(std::min(*begin, replacements_.size()), longest_replacement);
        const size_t first = out.size(), size = rest.find('\0');
        append(rest.substr(0, size), out);
        reject_if(size == rest.npos || std::find(out.begin() + first, out.end(), not_a_letter) != out.end(),
                  "This tokenizer's precompiled_charsmap is damaged. Copy its file again.");
        return true;
    }

    std::shared_ptr<Pattern> grapheme_;
    std::vector<uint32_t> units_;
    std::string replacements_;
    CharSet touched_;
};

}  // namespace lexarray::subwords
