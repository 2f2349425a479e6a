// A whitespace-delimited word, prepared for the morpheme lattice.
#pragma once

#include "words/text.hpp"

namespace lexarray::korean {

// Mirrors lexarray.korean.model.SCRIPTS. `url` is the script of an address's atom, never of a character.
enum class Script : uint8_t { hangul, latin, digit, han, jamo, letter, symbol, flag, attached, url };

// The script of each range of code points. It is part of the model, so tokens do not depend on the Unicode version.
struct Scripts {
    Script of(uint32_t point) const {
        if (point - 0xAC00 < 11172) return Script::hangul;
        return Script(kinds[size_t(std::upper_bound(starts.begin(), starts.end(), point) - starts.begin()) - 1]);
    }

    std::span<const uint32_t> starts;  // from 0
    std::span<const uint8_t> kinds;
    bool has_all_addresses;  // otherwise only a URL is one atom
};

// Mirrors lexarray.korean.model.ADDRESS_TAGS.
enum class Address : uint8_t { url, email, serial, hashtag, mention };

// An atom is a unit that is never split: a syllable, a run of another script, a number, a symbol or an address.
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
        addresses.resize(size());
        no_email_before_ = 0;
        for (size_t at = 0; at < size(); at = atom_ends[at]) {
            const size_t end = scripts[at] == Script::hangul ? 0 : address_end(at, table.has_all_addresses);
            if (end > 0) scripts[at] = Script::url;
            atom_ends[at] = uint16_t(end > 0 ? end : atom_end(at));
        }
    }

    size_t size() const { return keys.size(); }
    bool is_boundary(size_t at) const { return at == size() || atom_ends[at] != 0; }
    std::string_view surface(size_t begin, size_t end) const {
        return bytes_.substr(offsets_[begin], offsets_[end] - offsets_[begin]);
    }

    std::vector<uint16_t> keys;  // the characters, with ASCII in lower case
    std::vector<Script> scripts;
    std::vector<uint16_t> atom_ends;  // 0 inside an atom
    std::vector<Address> addresses;   // where the script is `url`

private:
    bool starts_with(size_t at, std::string_view ascii) const {
        return size() - at > ascii.size() && std::equal(ascii.begin(), ascii.end(), keys.begin() + ptrdiff_t(at));
    }

    bool is(size_t at, char ascii) const { return at < size() && keys[at] == ascii; }
    bool is_digit(size_t at) const { return at < size() && keys[at] - unsigned('0') < 10; }
    bool is_alphanumeric(size_t at) const { return is_digit(at) || (at < size() && keys[at] - unsigned('a') < 26); }

    // Skips ASCII letters and digits, and each of `inner` that lies between two of them.
    size_t name_end(size_t at, std::string_view inner) const {
        const auto is_inner = [&](size_t at) {
            return std::ranges::any_of(inner, [&](char one) { return is(at, one); });
        };
        for (const size_t begin = at;
             is_alphanumeric(at) || is(at, '_') || (at > begin && is_inner(at) && is_alphanumeric(at + 1));)
            ++at;
        return at;
    }

    // Returns the end of the address that starts here, or 0.
    size_t address_end(size_t at, bool finds_all) {
        const auto found = [&](Address kind, size_t end) { return addresses[at] = kind, end; };
        size_t end = at + 1;
        if (scripts[at] == Script::latin &&
            (starts_with(at, "http://") || starts_with(at, "https://") || starts_with(at, "www."))) {
            while (end < size() && keys[end] < 0x7F) ++end;
            return found(Address::url, end);
        }
        if (!finds_all) return 0;
        if (is(at, '#')) {
            bool has_letter = false;
            for (; end < size() && (scripts[end] <= Script::letter || scripts[end] == Script::attached || is(end, '_'));
                 ++end)
                has_letter |= scripts[end] <= Script::letter && scripts[end] != Script::digit;
            return has_letter && (at == 0 || scripts[at - 1] != Script::latin) ? found(Address::hashtag, end) : 0;
        }
        if (is(at, '@')) {
            const bool starts_name = is_alphanumeric(end) && !is_digit(end) && (at == 0 || !is_alphanumeric(at - 1));
            return starts_name ? found(Address::mention, name_end(end, ".")) : 0;
        }
        if (is_alphanumeric(at) && at >= no_email_before_ && is(no_email_before_ = name_end(at, ".-+"), '@')) {
            end = name_end(no_email_before_ + 1, ".-");
            if (name_end(no_email_before_ + 1, "-") < end) return found(Address::email, end);
        }
        // A phone number or the like: three groups of digits between hyphens, or two of three or more and of four.
        size_t groups = 0, first_size = 0, last_size = 0;
        for (end = at; is_digit(end + (groups > 0)) && (groups == 0 || is(end, '-')); ++groups) {
            for (end += groups > 0, last_size = 0; is_digit(end); ++end) ++last_size;
            if (groups == 0) first_size = last_size;
        }
        return groups > 2 || (groups == 2 && first_size >= 3 && last_size == 4) ? found(Address::serial, end) : 0;
    }

    size_t atom_end(size_t at) const {
        const Script script = scripts[at];
        size_t end = at + 1;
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
    size_t no_email_before_ = 0;  // so that a long run is searched only once
};

}  // namespace lexarray::korean
