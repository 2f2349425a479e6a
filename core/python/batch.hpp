// A batch of texts, read in place from Python strings or Arrow buffers.
#pragma once

#include "python/strings.hpp"

namespace lexarray {

class PythonBatch : public Batch {
public:
    static constexpr size_t row_cost = 16;  // so that empty texts fill a batch too

    // Each chunk gets about `chunk_size` characters, and the batch about `size`.
    PythonBatch(size_t first_row, size_t chunk_size, size_t size)
        : first_row_(first_row), chunk_size_(chunk_size), size_(size) {}

    size_t rows() const { return texts.size() - boundaries.size(); }

    // Fills the batch from an iterator. convert(item, row) turns an item that is not a str into a str, packed tokens,
    // or a tuple of those, which is one row made of several texts.
    void pull(nb::handle iterator, nb::handle convert) {
        if (!PyIter_Check(iterator.ptr())) throw nb::type_error("expected an iterator");
        while (!is_full()) {
            nb::object item = nb::steal(PyIter_Next(iterator.ptr()));
            if (!item.is_valid()) {
                if (PyErr_Occurred()) throw nb::python_error();
                break;
            }
            if (!PyUnicode_Check(item.ptr())) item = convert(item, first_row_ + rows());
            if (!PyTuple_Check(item.ptr())) {
                add_object(std::move(item));
                continue;
            }
            for (size_t at = 0; at < nb::len(item); ++at) {
                if (at > 0) boundaries.push_back(texts.size() - 1);
                add_object(item[at]);
            }
        }
    }

    // Adds a str, or bytes with packed tokens.
    void add_object(nb::object item) {
        PyObject* object = item.ptr();
        owners_.push_back(std::move(item));
        add(PyBytes_Check(object)
                ? Text{PyBytes_AS_STRING(object), size_t(PyBytes_GET_SIZE(object)), Text::Form::tokens}
                : text_of(object));
    }

    // Adds rows of an Arrow string array, which `owner` keeps alive. `width` is the size of an offset, 4 or 8, or 16
    // for string views.
    void borrow(nb::object owner, std::span<const uint8_t> validity, std::span<const uint8_t> index, size_t width,
                const std::vector<std::span<const uint8_t>>& data, size_t first, size_t last) {
        reject_if(
            (last + (width != 16)) * width > index.size() || (!validity.empty() && (last + 7) / 8 > validity.size()),
            "the Arrow column is damaged: its buffers are too short");
        owners_.push_back(std::move(owner));
        for (size_t row = first; row < last && !is_full(); ++row) {
            const bool present = validity.empty() || validity[row / 8] >> row % 8 & 1;
            const auto bytes = present ? arrow_value(&index[row * width], width, data) : std::span<const uint8_t>();
            add({bytes.data(), bytes.size(), Text::Form::utf8});
        }
    }

    // Decodes the rows that `borrow` added.
    nb::list strings() const {
        nb::list all;
        for (size_t at = 0; at < texts.size(); ++at) {
            bug_if(texts[at].form != Text::Form::utf8, "only Arrow rows can be listed");
            PyObject* text =
                PyUnicode_DecodeUTF8(static_cast<const char*>(texts[at].data), Py_ssize_t(texts[at].size), nullptr);
            if (!text && PyErr_ExceptionMatches(PyExc_UnicodeDecodeError)) {
                PyErr_Clear();
                reject(at, "is not valid UTF-8");
            }
            all.append(steal_or_throw(text));
        }
        return all;
    }

    bool is_full() const { return total_size_ >= size_; }

    void seal() {
        if (chunk_starts.back() < texts.size()) chunk_starts.push_back(texts.size());
    }

    void clear() {
        texts.clear();
        boundaries.clear();
        owners_.clear();
        chunk_starts.resize(1);
        total_size_ = chunk_start_ = 0;
    }

    // Replaces a text with clean(text).
    void replace(size_t at, nb::handle clean) {
        const Text& text = texts[at];
        nb::object cleaned =
            clean(text.form == Text::Form::utf8 ? string_of({static_cast<const char*>(text.data), text.size})
                                                : nb::object(owners_[at]));
        owners_.push_back(cleaned);
        texts[at] = checked(text_of(cleaned), at);
    }

    [[noreturn]] void reject(size_t at, const char* problem) const {
        const size_t row =
            first_row_ + at - size_t(std::lower_bound(boundaries.begin(), boundaries.end(), at) - boundaries.begin());
        throw std::invalid_argument("The text in row " + std::to_string(row) + " " + problem + ".");
    }

private:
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
        reject_if(buffer >= data.size() || begin > data[buffer].size() || size > data[buffer].size() - begin,
                  "the Arrow column is damaged: a text lies outside its buffer");
        return data[buffer].subspan(begin, size);
    }

    void add(const Text& text) {
        texts.push_back(checked(text, texts.size()));
        total_size_ += text.size + row_cost;
        if (total_size_ - chunk_start_ < chunk_size_) return;
        chunk_starts.push_back(texts.size());
        chunk_start_ = total_size_;
    }

    const Text& checked(const Text& text, size_t at) const {
        if (text.size > Text::max_size) reject(at, "is longer than the limit of 350,000,000 characters; split it");
        return text;
    }

    size_t first_row_, chunk_size_, size_, total_size_ = 0, chunk_start_ = 0;
    std::vector<nb::object> owners_;
};

}  // namespace lexarray
