// Views of texts in Python's or Arrow's memory, cursors over their code points, and batches of them.
#pragma once

#include "base/platform.hpp"

namespace lexarray {

// Never part of UTF-8, so it can stand between tokens.
constexpr uint8_t gap_byte = 0xFF;
// One past the last code point. It stands for bytes that are not UTF-8.
constexpr uint32_t invalid_char = 0x110000;

struct Text {
    // `tokens` is packed tokens: UTF-8 with a gap byte after each token.
    enum class Form : uint8_t { ascii, latin1, ucs2, ucs4, utf8, tokens };
    // Offsets into a cleaned text take 32 bits, and a character can grow to eleven bytes there.
    static constexpr size_t max_size = 350'000'000;

    const void* data;
    size_t size;
    Form form;
};

template <class Unit, bool Utf8 = false>
struct Cursor {
    static constexpr bool bytewise = sizeof(Unit) == 1;
    const Unit *at, *end;

    explicit Cursor(const Text& text) : at(static_cast<const Unit*>(text.data)), end(at + text.size) {}

    uint32_t next() {
        const uint32_t lead = *at++;
        if (!Utf8 || lead < 0x80) return lead < invalid_char ? lead : invalid_char;
        if (lead >= 0xE0 && lead < 0xF0) return finish<2>(lead & 0x0F, 0x800);
        if (lead >= 0xC0 && lead < 0xE0) return finish<1>(lead & 0x1F, 0x80);
        return lead >= 0xF0 ? finish<3>(lead & 0x0F, 0x10000) : invalid_char;
    }

private:
    template <int More>
    uint32_t finish(uint32_t point, uint32_t min_point) {
        if (end - at < More) return invalid_char;
        uint32_t stray = 0;
        for (int index = 0; index < More; ++index) {
            const uint32_t bits = *at++ ^ 0x80u;
            stray |= bits;
            point = point << 6 | bits;
        }
        return stray < 0x40 && point >= min_point && point < invalid_char ? point : invalid_char;
    }
};

template <class Visit>
auto with_cursor(const Text& text, Visit visit) {
    switch (text.form) {
        case Text::Form::ucs2: return visit(Cursor<uint16_t>(text));
        case Text::Form::ucs4: return visit(Cursor<uint32_t>(text));
        case Text::Form::utf8: return visit(Cursor<uint8_t, true>(text));
        default: return visit(Cursor<uint8_t>(text));
    }
}

// Calls use(token) for each of the packed tokens, which have a gap byte after each.
template <class Use>
void for_each_packed(std::string_view packed, Use use) {
    for (size_t size; (size = packed.find(char(gap_byte))) != packed.npos; packed.remove_prefix(size + 1))
        use(packed.substr(0, size));
}

// Surrogates are written like any other code point.
inline uint8_t* write_utf8(uint32_t point, uint8_t* out) {
    if (point < 0x80) return *out = uint8_t(point), out + 1;
    const int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    *out++ = uint8_t(0xFF80 >> more | point >> 6 * more);
    for (int index = more - 1; index >= 0; --index) *out++ = uint8_t(0x80 | (point >> 6 * index & 0x3F));
    return out;
}

// The texts that a pass processes together.
struct Batch {
    std::vector<Text> texts;
    // The first text of each chunk, then the number of texts. A chunk is what one thread scans at a time.
    std::vector<size_t> chunk_starts{0};
    // The texts whose row continues in the next text. No n-gram crosses such a boundary.
    std::vector<size_t> boundaries;
};

class BatchSource {
public:
    virtual ~BatchSource() = default;

    // Returns the next batch, or null. Only the pool's owner calls this. The previous batch stays valid for one call.
    virtual Batch* next() = 0;
    // Loads the character table's missing pages for texts `first` to `last`, and cleans the texts that the table
    // cannot. Any worker may call this.
    virtual void prepare(Batch& batch, size_t first, size_t last) = 0;
};

}  // namespace lexarray
