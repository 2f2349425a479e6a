// A fast path for texts too short to be worth a pass. It keeps the GIL, which protects its buffers.
#pragma once

#include "python/strings.hpp"
#include "subwords/tokenizer.hpp"
#include "words/post_processor.hpp"

namespace lexarray {

// Both methods return None unless the input is strings of at most `max_chars` characters in total.
class ShortTexts {
public:
    ShortTexts(const subwords::Tokenizer& tokenizer, size_t max_chars, const PostProcessor& post_processor)
        : tokenizer_(tokenizer), max_chars_(max_chars), post_processor_(post_processor) {}

    // Returns a list of ids.
    nb::object encode_one(nb::handle text) {
        if (!PyUnicode_Check(text.ptr()) || text_of(text).size > max_chars_) return nb::none();
        // Creating the list may run Python's garbage collector, which may call this method again.
        Buffer<uint32_t> ids = std::move(reusable_ids_);
        ids.clear();
        encode(text, ids);
        nb::object list = steal_or_throw(PyList_New(Py_ssize_t(ids.size())));
        for (size_t at = 0; at < ids.size(); ++at)
            PyList_SET_ITEM(list.ptr(), Py_ssize_t(at), python_int(ids[at]).release().ptr());
        reusable_ids_ = std::move(ids);
        return list;
    }

    // Returns the values and offsets for a list of texts.
    nb::object encode_list(nb::handle texts) {
        if (!PyList_CheckExact(texts.ptr())) return nb::none();
        const std::span items(PySequence_Fast_ITEMS(texts.ptr()), size_t(PyList_GET_SIZE(texts.ptr())));
        size_t size = 0;
        for (PyObject* item : items)
            if (!PyUnicode_Check(item) || (size += text_of(item).size + 1) > max_chars_) return nb::none();
        IdRows rows;
        rows.values.reserve(size / 2 + 16);
        for (PyObject* item : items) {
            encode(item, rows.values);
            rows.end_row();
        }
        return nb::make_tuple(to_python(std::move(rows.values)), to_python(std::move(rows.offsets)));
    }

private:
    nb::object python_int(uint32_t id) {
        if (id >= python_ints_.size()) python_ints_.resize(size_t(id) + 1);
        if (!python_ints_[id].is_valid()) python_ints_[id] = steal_or_throw(PyLong_FromLong(long(id)));
        return python_ints_[id];
    }

    void encode(nb::handle text, Buffer<uint32_t>& ids) {
        scratch_.match_state.choices.clear();  // an exception may have left some
        if (!recent_) recent_.emplace();
        scratch_.text.clear();
        subwords::append(text_of(text), scratch_.text);
        const size_t begin = ids.size();
        const auto encode_word = [&](subwords::Chars word) {
            recent_->append(word, ids, [&] { tokenizer_.encode_word(word, ids, scratch_); });
        };
        tokenizer_.pre_tokenize(subwords::chars_of(scratch_.text), subwords::Origin::start, ids, scratch_, encode_word);
        auto end = int64_t(ids.size());
        post_processor_.apply(ids, begin, {&end, 1});
    }

    const subwords::Tokenizer& tokenizer_;
    size_t max_chars_;
    PostProcessor post_processor_;
    subwords::Tokenizer::Scratch scratch_;
    std::optional<subwords::RecentWords> recent_;
    Buffer<uint32_t> reusable_ids_;
    std::vector<nb::object> python_ints_;  // cached int objects, by id
};

}  // namespace lexarray
