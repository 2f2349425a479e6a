// A whitespace-delimited word, prepared for the morpheme lattice.
#pragma once

#include "words/text.hpp"

namespace lexarray::korean {

// Mirrors lexarray.korean.model.SCRIPTS. `url` is the script of a web address's atom, never of a character.
enum class Script : uint8_t { hangul, latin, digit, han, jamo, letter, symbol, flag, attached, url };

// The script of each range of code points. It is part of the model, so tokens do not depend on the Unicode version.
struct Scripts {
    Script of(uint32_t point) const {
        if (point - 0xAC00 < 11172) return Script::hangul;
        return Script(kinds[size_t(std::upper_bound(starts.begin(), starts.end(), point) - starts.begin()) - 1]);
    }

    std::span<const uint32_t> starts;  // from 0
    std::span<const uint8_t> kinds;
};

// An atom is a unit that is never split: a syllable, a run of another script, a number, a symbol or a URL.
class Word {
public:
    static constexpr size_t max_size = 4096;  // characters; a longer word is analyzed in parts

    // Reads the next part of the word, and removes it from `utf8`.
    void read(std::string_view& utf8, const Scripts& table) {
        Cursor<uint8_t, true> cursor(Text{utf8.data(), utf8.size(), Text::Form::utf8});
        const uint8_t* const first = cursor.at;
        keys.clear(), scripts.clear(), offsets_.assign(1, 0);
        while (cursor.at < cursor.end && size() < max_size) {
            const uint32_t point = cursor.next();
            keys.push_back(uint16_t(point - 'A' < 26 ? point + 32 : std::min<uint32_t>(point, 0xFFFF)));
            scripts.push_back(table.of(point));
            offsets_.push_back(uint32_t(cursor.at - first));
        }
        bytes_ = utf8.substr(0, offsets_.back());
        utf8.remove_prefix(bytes_.size());
        atom_ends.assign(size(), 0);
        for (size_t at = 0; at < size(); at = atom_ends[at]) atom_ends[at] = uint16_t(atom_end(at));
    }

    size_t size() const { return keys.size(); }
    bool is_boundary(size_t at) const { return at == size() || atom_ends[at] != 0; }
    std::string_view surface(size_t begin, size_t end) const {
        return bytes_.substr(offsets_[begin], offsets_[end] - offsets_[begin]);
    }

    std::vector<uint16_t> keys;  // the characters, with ASCII in lower case
    std::vector<Script> scripts;
    std::vector<uint16_t> atom_ends;  // 0 inside an atom

private:
    bool starts_with(size_t at, std::string_view ascii) const {
        return size() - at > ascii.size() && std::equal(ascii.begin(), ascii.end(), keys.begin() + ptrdiff_t(at));
    }

    size_t atom_end(size_t at) {
        const Script script = scripts[at];
        size_t end = at + 1;
        if (script == Script::latin &&
            (starts_with(at, "http://") || starts_with(at, "https://") || starts_with(at, "www."))) {
            while (end < size() && keys[end] < 0x7F) ++end;
            scripts[at] = Script::url;
            return end;
        }
        for (; end < size(); ++end) {
            const Script next = scripts[end];
            const bool is_in_number = script == Script::digit &&
                                      (keys[end] == '.' || keys[end] == ',' || keys[end] == ':') && end + 1 < size() &&
                                      scripts[end + 1] == Script::digit;
            const bool continues = script == Script::symbol ? keys[end - 1] == 0x200D
                                   : script == Script::flag ? end == at + 1
                                                            : script != Script::hangul;
            if (next != Script::attached && !is_in_number && !(next == script && continues)) break;
        }
        return end;
    }

    std::string_view bytes_;
    std::vector<uint32_t> offsets_;
};

}  // namespace lexarray::korean
