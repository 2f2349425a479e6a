// Turns rows of ids into Python strings, by concatenating the bytes that each id stands for.
#pragma once

#include "python/interop.hpp"
#include "words/token.hpp"

namespace lexarray {

// It keeps the GIL, since creating the strings is half of its work.
class Decoder {
public:
    // Mirrors lexarray.arrays.decoding.Flag. A row with a `needs_python` id gives None instead of a string.
    static constexpr uint8_t is_padding = 1, is_reserved = 2, may_be_padding = 4, needs_python = 8;

    // Packed with their sizes, the bytes of each id as the first of a row, and as any other. `errors` is the name of
    // Python's handler for invalid UTF-8.
    Decoder(std::string_view first, std::span<const uint32_t> first_sizes, std::string_view rest,
            std::span<const uint32_t> rest_sizes, std::span<const uint8_t> flags, std::string errors)
        : errors_(std::move(errors)) {
        bug_if(first_sizes.size() != flags.size() || rest_sizes.size() != flags.size(), "malformed decoder");
        first_ = entries_of(first, first_sizes, flags);
        rest_ = entries_of(rest, rest_sizes, flags);
    }

    // Returns a list with each row's text. Ids with a `skipped` flag are left out.
    nb::object decode(const Ragged& ids, uint8_t skipped) const {
        require_below(ids.values, first_.size());
        Buffer<char> bytes;
        nb::list texts;
        for (size_t row = 0, work = 0; row < ids.rows(); ++row) {
            texts.append(decode_row(ids.row(row), skipped, needs_python, bytes));
            if ((work += ids.row(row).size() + 16) > 1 << 20) work = 0, check_signals();
        }
        return texts;
    }

    // Like `decode` for a list of lists of ints. It returns None for any other input, and for one that needs Python.
    nb::object decode_lists(nb::handle rows, uint8_t skipped) const {
        if (!PyList_CheckExact(rows.ptr())) return nb::none();
        Buffer<uint32_t> ids;
        Buffer<char> bytes;
        nb::list texts;
        for (Py_ssize_t at = 0; at < PyList_GET_SIZE(rows.ptr()); ++at) {
            if (!read_ids(PyList_GET_ITEM(rows.ptr(), at), ids)) return nb::none();
            const nb::object text = decode_row(ids.view(), skipped, needs_python | may_be_padding, bytes);
            if (text.is_none()) return text;
            texts.append(text);
            if (at % 1024 == 1023) check_signals();
        }
        return texts;
    }

private:
    // If `size` exceeds `inline_bytes`, `bytes` has an offset into `long_bytes_` and the real size.
    static constexpr size_t inline_bytes = 14;
    struct Entry {
        char bytes[inline_bytes];
        uint8_t size, flags;
    };

    Buffer<Entry> entries_of(std::string_view bytes, std::span<const uint32_t> sizes, std::span<const uint8_t> flags) {
        Buffer<Entry> entries(sizes.size(), Entry{});
        for (size_t id = 0; id < sizes.size(); bytes.remove_prefix(sizes[id++])) {
            bug_if(sizes[id] > bytes.size(), "malformed decoder");
            Entry& entry = entries[id];
            entry.size = uint8_t(std::min<size_t>(sizes[id], inline_bytes + 1));
            entry.flags = flags[id];
            if (sizes[id] <= inline_bytes) {
                bytes.copy(entry.bytes, sizes[id]);
                continue;
            }
            const uint64_t offset = long_bytes_.size();
            std::memcpy(entry.bytes, &offset, 8);
            std::memcpy(entry.bytes + 8, &sizes[id], 4);
            long_bytes_.append(bytes.substr(0, sizes[id]));
        }
        return entries;
    }

    bool read_ids(PyObject* row, Buffer<uint32_t>& ids) const {
        if (!PyList_CheckExact(row)) return false;
        ids.resize(size_t(PyList_GET_SIZE(row)));
        for (size_t at = 0; at < ids.size(); ++at) {
            PyObject* const item = PyList_GET_ITEM(row, Py_ssize_t(at));
            int overflow;
            const long id = PyLong_CheckExact(item) ? PyLong_AsLongAndOverflow(item, &overflow) : -1;
            if (id < 0 || size_t(id) >= first_.size()) return false;
            ids[at] = uint32_t(id);
        }
        return true;
    }

    nb::object decode_row(std::span<const uint32_t> ids, uint8_t skipped, uint8_t refused, Buffer<char>& bytes) const {
        bytes.clear();
        char* out = bytes.make_room((ids.size() + 1) * sizeof(Entry));
        const Entry *entries = first_.data(), *const rest = rest_.data();
        unsigned flags = 0;
        for (size_t at = 0; at < ids.size(); ++at) {
            const Entry& entry = entries[ids[at]];
            const size_t size = entry.size;
            if (entry.flags & skipped) continue;
            flags |= entry.flags;
            entries = rest;
            if (size <= inline_bytes) [[likely]] {
                std::memcpy(out, &entry, sizeof entry);
                out += size;
                continue;
            }
            bytes.set_end(out);
            bytes.append(&long_bytes_[load<uint64_t>(entry.bytes)], load<uint32_t>(entry.bytes + 8));
            out = bytes.make_room((ids.size() - at) * sizeof(Entry));
        }
        if (flags & refused) return nb::none();
        return steal_or_throw(PyUnicode_DecodeUTF8(bytes.data(), out - bytes.data(), errors_.c_str()));
    }

    std::string errors_, long_bytes_;
    Buffer<Entry> first_, rest_;
};

}  // namespace lexarray
