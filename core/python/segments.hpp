// Finds the sentences of Python's strings, and copies spans out of them.
#pragma once

#include "python/batch.hpp"
#include "segments/sentences.hpp"

namespace lexarray {

inline PythonBatch batch_of(const nb::list& texts) {
    PythonBatch batch(0, 1 << 16, SIZE_MAX);
    for (const nb::handle text : texts) {
        if (!PyUnicode_Check(text.ptr())) throw nb::type_error("expected a str");
        batch.add_object(nb::borrow(text));
    }
    batch.seal();
    return batch;
}

inline nb::object sentences_of(const SentenceRules& rules, const nb::list& texts, size_t threads) {
    return to_numpy<int64_t>(run_released(threads, find_sentences, rules, batch_of(texts)));
}

template <class From, class To>
void copy_units(const From* __restrict from, size_t size, To* __restrict to) {
    for (size_t at = 0; at < size; ++at) to[at] = To(from[at]);
}

// The bitwise OR of the code points, which is in the same one of Python's size classes as their maximum.
inline uint32_t all_bits(const Text& text) {
    if (text.form == Text::Form::ascii) return 0;
    return with_cursor(text, []<class Unit, bool Utf8>(Cursor<Unit, Utf8> cursor) {
        Unit bits = 0;
        for (const Unit unit : std::span(cursor.at, cursor.end)) bits |= unit;
        return std::min<uint32_t>(bits, invalid_char - 1);
    });
}

// Fills a string that no other code has seen yet, which needs no GIL.
inline void fill_string(PyObject* string, const Text& text) {
    with_cursor(text, [&](auto cursor) {
        switch (PyUnicode_KIND(string)) {
            case 1: return copy_units(cursor.at, text.size, PyUnicode_1BYTE_DATA(string));
            case 2: return copy_units(cursor.at, text.size, PyUnicode_2BYTE_DATA(string));
            default: return copy_units(cursor.at, text.size, PyUnicode_4BYTE_DATA(string));
        }
    });
}

// `spans` has a row, a start and an end for each result. Only the allocation is left to one thread.
inline nb::list substrings(const nb::list& texts, const Offsets& spans, size_t threads) {
    constexpr size_t block = 256;
    const PythonBatch batch = batch_of(texts);
    std::vector<Text> parts(spans.size() / 3);
    for (size_t at = 0; at < parts.size(); ++at) {
        const auto row = size_t(view(spans)[3 * at]), begin = size_t(view(spans)[3 * at + 1]),
                   end = size_t(view(spans)[3 * at + 2]);
        bug_if(row >= batch.texts.size() || begin > end || end > batch.texts[row].size, "a span is out of range");
        const Text& text = batch.texts[row];
        parts[at] = {with_cursor(text, [&](auto cursor) -> const void* { return cursor.at + begin; }), end - begin,
                     text.form};
    }
    nb::list all;
    std::vector<uint32_t> bits(parts.size());
    std::vector<PyObject*> strings(parts.size());
    run_released(parts.size() > 4 * block ? threads : 1, [&](ThreadPool& pool) {
        pool.blocks(parts.size(), block, [&](size_t first, size_t last) {
            for (size_t at = first; at < last; ++at) bits[at] = all_bits(parts[at]);
        });
        with_gil([&] {
            for (size_t at = 0; at < parts.size(); ++at)
                all.append(steal_or_throw(strings[at] = PyUnicode_New(Py_ssize_t(parts[at].size), bits[at])));
        });
        pool.blocks(parts.size(), block, [&](size_t first, size_t last) {
            for (size_t at = first; at < last; ++at) fill_string(strings[at], parts[at]);
        });
    });
    return all;
}

}  // namespace lexarray
