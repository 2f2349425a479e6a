// A batch of texts, read in place from Python strings or Arrow buffers.
#pragma once

#include <bitset>
#include <string>

#include "python/interop.hpp"
#include "words/pass.hpp"

namespace lexarray {

inline Text text_of(nb::handle string) {
    PyObject* object = string.ptr();
    if (!PyUnicode_Check(object)) throw nb::type_error("expected a str");
#if PY_VERSION_HEX < 0x030C0000
    if (PyUnicode_READY(object) != 0) throw nb::python_error();
#endif
    // Asking Python for UTF-8 instead would leave a second copy of every text attached to it.
    const int width = int(PyUnicode_KIND(object));
    const auto form = PyUnicode_IS_ASCII(object) ? Text::Form::ascii
                      : width == 1               ? Text::Form::latin1
                      : width == 2               ? Text::Form::ucs2
                                                 : Text::Form::ucs4;
    return {PyUnicode_DATA(object), size_t(PyUnicode_GET_LENGTH(object)), form};
}

inline nb::object string_of(std::string_view utf8) {
    // Python's decoder starts out as ASCII and reallocates twice for Hangul; this allocates once.
    if (uint32_t points[64]; utf8.size() <= std::size(points)) {
        Cursor<uint8_t, true> cursor(Text{utf8.data(), utf8.size(), Text::Form::utf8});
        uint32_t* end = points;
        while (cursor.at < cursor.end) *end++ = cursor.next();
        if (std::find(points, end, not_a_letter) == end)
            return owned(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, points, end - points));
    }
    return owned(PyUnicode_DecodeUTF8(utf8.data(), Py_ssize_t(utf8.size()), "surrogatepass"));
}

inline void append_utf8(nb::handle string, Buffer<uint8_t>& bytes) {
    const Text text = text_of(string);
    uint8_t* out = bytes.spare(text.size * 4 + 1);
    with_cursor(text, [&](auto cursor) {
        while (cursor.at < cursor.end) out = write_utf8(cursor.next(), out);
    });
    bytes.set_end(out);
}

class Batch {
public:
    explicit Batch(size_t first_row) : first_row_(first_row) {}

    std::span<const Text> texts() const { return texts_; }

    // Takes items until they hold `size` characters. convert(item, row) makes anything that is
    // not a str into one, or into packed tokens.
    void pull(nb::handle iterator, nb::handle convert, size_t size) {
        if (!PyIter_Check(iterator.ptr())) throw nb::type_error("expected an iterator");
        for (size_t held = 0; held < size;) {
            nb::object item = nb::steal(PyIter_Next(iterator.ptr()));
            if (!item.is_valid()) {
                if (PyErr_Occurred()) throw nb::python_error();
                return;
            }
            if (!PyUnicode_Check(item.ptr())) item = convert(item, first_row_ + texts_.size());
            PyObject* object = item.ptr();
            add(PyBytes_Check(object)
                    ? Text{PyBytes_AS_STRING(object), size_t(PyBytes_GET_SIZE(object)), Text::Form::tokens}
                    : text_of(item));
            owners_.push_back(std::move(item));
            held += texts_.back().size + row_cost;
        }
    }

    // Takes rows of an Arrow string array until they hold `size` bytes. The caller keeps the array.
    // `width` is that of its offsets, 4 or 8, or 16 for string views.
    void borrow(std::span<const uint8_t> validity, std::span<const uint8_t> index, size_t width,
                const std::vector<std::span<const uint8_t>>& data, size_t first, size_t last, size_t size) {
        if ((last + (width != 16)) * width > index.size() || (!validity.empty() && (last + 7) / 8 > validity.size()))
            throw std::invalid_argument("the Arrow column is damaged: its buffers are too short");
        for (size_t row = first, held = 0; row < last && held < size; ++row) {
            const bool present = validity.empty() || validity[row / 8] >> row % 8 & 1;
            const auto bytes = present ? arrow_value(&index[row * width], width, data) : std::span<const uint8_t>();
            add({bytes.data(), bytes.size(), Text::Form::utf8});
            held += bytes.size() + row_cost;
        }
    }

    // Fetches the pages that the texts need from page(index), and replaces each text that the
    // tables cannot clean with clean(text). After this, scanning needs nothing from Python.
    void prepare(Alphabet& alphabet, nb::handle page, nb::handle clean, size_t threads) {
        const std::vector<Need> needs = survey(alphabet, page, threads);
        bool changed = false;
        for (size_t row = 0; row < texts_.size(); ++row) {
            if (needs[row] == Need::valid_utf8) refuse(row, "is not valid UTF-8; decode it with its real encoding");
            if (needs[row] != Need::cleaning) continue;
            const Text& text = texts_[row];
            nb::object cleaned =
                clean(text.form == Text::Form::utf8 ? string_of({static_cast<const char*>(text.data), text.size})
                                                    : owners_[row]);
            texts_[row] = checked(text_of(cleaned), row);
            owners_.push_back(std::move(cleaned));
            changed = true;
        }
        if (changed) survey(alphabet, page, threads);
    }

private:
    using Need = Alphabet::Need;
    static constexpr size_t row_cost = 16;  // so that empty texts fill a batch too

    static std::span<const uint8_t> arrow_value(const uint8_t* entry, size_t width,
                                                const std::vector<std::span<const uint8_t>>& data) {
        size_t buffer = 0, begin, size;
        if (width == 16) {
            size = load<uint32_t>(entry);
            if (size <= 12) return {entry + 4, size};
            buffer = load<uint32_t>(entry + 8);
            begin = load<uint32_t>(entry + 12);
        } else {
            begin = width == 4 ? load<uint32_t>(entry) : load<uint64_t>(entry);
            size = (width == 4 ? load<uint32_t>(entry + 4) : load<uint64_t>(entry + 8)) - begin;
        }
        if (buffer >= data.size() || begin > data[buffer].size() || size > data[buffer].size() - begin)
            throw std::invalid_argument("the Arrow column is damaged: a text lies outside its buffer");
        return data[buffer].subspan(begin, size);
    }

    std::vector<Need> survey(Alphabet& alphabet, nb::handle page, size_t threads) {
        std::vector<Need> needs(texts_.size(), Need::nothing);
        size_t work = 0;
        for (const Text& text : texts_) work += text.form == Text::Form::ascii ? 0 : text.size;
        for (std::vector<size_t> lacking{0}; !lacking.empty();) {
            for (const size_t index : lacking) {
                if (alphabet.has(index)) continue;
                const auto letters = nb::cast<nb::bytes>(page(index));
                if (letters.size() != sizeof(Alphabet::Page)) throw std::invalid_argument("malformed letter table");
                alphabet.add(index, load<Alphabet::Page>(letters.c_str()));
            }
            lacking.clear();
            if (work == 0) break;
            std::mutex adding;
            released(std::min(threads, work / (16 * Pass::grain)), [&](Crew& crew) {
                crew.split(texts_.size(), 1, [&](size_t begin, size_t end) {
                    std::bitset<Alphabet::page_count> noted;
                    for (size_t row = begin; row < end; ++row)
                        needs[row] = alphabet.survey(texts_[row], [&](size_t index) {
                            if (noted[index]) return;
                            noted[index] = true;
                            const std::lock_guard lock(adding);
                            lacking.push_back(index);
                        });
                });
            });
        }
        return needs;
    }

    void add(const Text& text) { texts_.push_back(checked(text, texts_.size())); }

    const Text& checked(const Text& text, size_t row) const {
        if (text.size > Text::max_size) refuse(row, "is longer than the limit of 350,000,000 characters; split it");
        return text;
    }

    [[noreturn]] void refuse(size_t row, const char* problem) const {
        throw std::invalid_argument("The text in row " + std::to_string(first_row_ + row) + " " + problem + ".");
    }

    size_t first_row_;
    std::vector<Text> texts_;
    std::vector<nb::object> owners_;
};

}  // namespace lexarray
