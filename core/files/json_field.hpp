// Copies one string field out of JSON Lines, without building the records.
#pragma once

#include "base/buffer.hpp"
#include "words/text.hpp"

namespace lexarray {

// It reports no errors. It stops before any line that is malformed or unusual, and leaves that to Python's parser.
class JsonField {
public:
    // The field's values as UTF-8 with Arrow's offsets. A null is an empty string.
    Buffer<uint8_t> bytes;
    Buffer<int64_t> offsets{1, 0};
    size_t lines = 0;  // that were read, blank ones included

    // Reads the lines of `block`, and returns how many bytes they have.
    size_t read(std::string_view block, std::string_view key) {
        const auto* begin = reinterpret_cast<const uint8_t*>(block.data());
        // No string grows when it is unescaped.
        out_ = bytes.make_room(block.size() + sizeof(uint64_t));
        size_t done = 0;
        for (; done < block.size(); ++lines) {
            const size_t line_end = std::min(block.find('\n', done), block.size());
            at_ = begin + done;
            end_ = begin + line_end;
            skip_spaces();
            if (at_ < end_) {
                if (!read_record(key)) break;
                offsets.push_back(out_ - bytes.data());
            }
            done = std::min(line_end + 1, block.size());
        }
        bytes.resize(size_t(offsets.back()));
        return done;
    }

private:
    // Python has its own limits on both, which are higher.
    static constexpr int max_depth = 32;
    static constexpr ptrdiff_t max_digits = 100;

    bool read_record(std::string_view key) {
        uint8_t* const start = out_;
        bool is_found = false;
        if (!accept("{")) return false;
        do {
            uint8_t* const name = out_;
            if (!accept("\"") || !copy_string() || !accept(":")) return false;
            const bool is_wanted = key == std::string_view(reinterpret_cast<char*>(name), size_t(out_ - name));
            out_ = name;
            if (is_wanted) {
                is_found = true;
                out_ = start;  // the last of several equal keys counts
                if (accept("\"") ? !copy_string() : !accept("null")) return false;
            } else if (!skip_value(0)) {
                return false;
            }
        } while (accept(","));
        if (!accept("}")) return false;
        skip_spaces();
        return is_found && at_ == end_;
    }

    bool skip_value(int depth) {
        if (accept("\"")) return skip_string();
        const bool is_object = accept("{");
        if (!is_object && !accept("["))
            return skip_number() || accept("null") || accept("true") || accept("false") || accept("NaN");
        const std::string_view close = is_object ? "}" : "]";
        if (accept(close)) return true;
        do {
            if (is_object && !(accept("\"") && skip_string() && accept(":"))) return false;
            if (depth == max_depth || !skip_value(depth + 1)) return false;
        } while (accept(","));
        return accept(close);
    }

    // Consumes nothing unless it succeeds.
    bool skip_number() {
        const uint8_t* const start = at_;
        take('-');
        bool is_valid = take('0') || skip_digits();
        if (is_valid && take('.')) is_valid = skip_digits();
        if (is_valid && (take('e') || take('E'))) {
            if (!take('+')) take('-');
            is_valid = skip_digits();
        }
        if (is_valid && at_ - start <= max_digits) return true;
        at_ = start;
        return false;
    }

    bool skip_digits() {
        const uint8_t* const start = at_;
        while (at_ < end_ && *at_ >= '0' && *at_ <= '9') ++at_;
        return at_ > start;
    }

    bool skip_string() {
        uint8_t* const start = out_;
        const bool is_valid = copy_string();
        out_ = start;
        return is_valid;
    }

    // Unescapes the rest of a string, after its opening quote.
    bool copy_string() {
        // Local copies stay in registers, since a store of a byte could change any member.
        Cursor<uint8_t, true> in(Text{at_, size_t(end_ - at_), Text::Form::utf8});
        uint8_t* out = out_;
        for (;;) {
            while (in.end - in.at >= 8) {
                const auto word = load<uint64_t>(in.at);
                std::memcpy(out, &word, 8);
                if (const uint64_t special = special_bytes(word)) {
                    in.at += std::countr_zero(special) / 8;
                    out += std::countr_zero(special) / 8;
                    break;
                }
                in.at += 8;
                out += 8;
            }
            uint32_t point;
            do {
                if (in.at == in.end) return false;
                if ((point = in.next()) == '"') {
                    at_ = in.at;
                    out_ = out;
                    return true;
                }
                if (point == '\\') point = unescape(in.at, in.end);
                if (point == invalid_char || (point >= 0xD800 && point < 0xE000)) return false;
                out = write_utf8(point, out);
            } while (point >= 0x80);
        }
    }

    // The lowest set bit is in the first byte that is a quote, a backslash or not ASCII.
    static uint64_t special_bytes(uint64_t word) {
        constexpr uint64_t ones = 0x0101010101010101;
        return (((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | word) & ones * 0x80;
    }

    // Reads what follows a backslash.
    static uint32_t unescape(const uint8_t*& at, const uint8_t* end) {
        if (at == end) return invalid_char;
        switch (const uint8_t letter = *at++) {
            case '"':
            case '\\':
            case '/': return letter;
            case 'b': return '\b';
            case 'f': return '\f';
            case 'n': return '\n';
            case 'r': return '\r';
            case 't': return '\t';
            case 'u': break;
            default: return invalid_char;
        }
        const uint32_t high = read_hex(at, end);
        if (high < 0xD800 || high >= 0xDC00) return high;
        if (end - at < 2 || *at++ != '\\' || *at++ != 'u') return invalid_char;
        const uint32_t low = read_hex(at, end);
        return low >= 0xDC00 && low < 0xE000 ? 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00) : invalid_char;
    }

    static uint32_t read_hex(const uint8_t*& at, const uint8_t* end) {
        // A table, since a branch between digits and letters cannot be predicted.
        static constexpr auto digits = [] {
            std::array<uint32_t, 256> table;
            table.fill(0x10000);
            for (uint32_t digit = 0; digit < 16; ++digit)
                table[uint8_t("0123456789abcdef"[digit])] = table[uint8_t("0123456789ABCDEF"[digit])] = digit;
            return table;
        }();
        if (end - at < 4) return invalid_char;
        const uint32_t value = digits[at[0]] << 12 | digits[at[1]] << 8 | digits[at[2]] << 4 | digits[at[3]];
        at += 4;
        return value < 0x10000 ? value : invalid_char;
    }

    void skip_spaces() {
        while (take(' ') || take('\t') || take('\r')) continue;
    }

    bool take(uint8_t byte) {
        if (at_ == end_ || *at_ != byte) return false;
        ++at_;
        return true;
    }

    // Skips spaces, and then consumes `token` if it comes next.
    bool accept(std::string_view token) {
        skip_spaces();
        if (size_t(end_ - at_) < token.size() || std::memcmp(at_, token.data(), token.size()) != 0) return false;
        at_ += token.size();
        return true;
    }

    const uint8_t *at_ = nullptr, *end_ = nullptr;  // the rest of the current line
    uint8_t* out_ = nullptr;
};

}  // namespace lexarray
