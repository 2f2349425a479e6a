// The steps of a pass that call back into Python. They hold the GIL only during those calls.
#pragma once

#include "python/batch.hpp"
#include "words/char_table.hpp"
#include "words/context.hpp"
#include "words/splitter.hpp"

namespace lexarray {

// Construct and destroy it with the GIL held.
class PythonPreparer : public BatchSource {
public:
    // page(index) returns a page of the character table. clean(text) cleans a text that the table cannot.
    PythonPreparer(CharTable& char_table, nb::handle page, nb::handle clean)
        : char_table_(char_table), page_(page), clean_(clean) {
        fetch(0);
    }

    void prepare(Batch& texts, size_t first, size_t last) override {
        auto& batch = static_cast<PythonBatch&>(texts);
        const std::vector<size_t> to_clean = inspect(batch, first, last);
        if (to_clean.empty()) return;
        with_gil([&] {
            for (const size_t at : to_clean) batch.replace(at, clean_);
        });
        for (const size_t at : to_clean) inspect(batch, at, at + 1);  // cleaning can add new characters
    }

private:
    using Needs = CharTable::Needs;

    // Loads the pages that the texts need, and returns the indices of the texts that Python must clean.
    std::vector<size_t> inspect(const PythonBatch& batch, size_t first, size_t last) {
        for (;;) {
            std::vector<size_t> to_clean;
            std::set<size_t> missing;
            for (size_t at = first; at < last; ++at) {
                const Needs needs = char_table_.inspect(batch.texts[at], [&](size_t index) { missing.insert(index); });
                if (needs == Needs::valid_utf8)
                    batch.reject(at, "is not valid UTF-8; decode it with its real encoding");
                if (needs == Needs::cleaning) to_clean.push_back(at);
            }
            if (missing.empty()) return to_clean;
            with_gil([&] {
                for (const size_t index : missing) fetch(index);
            });
        }
    }

    void fetch(size_t index) {
        if (char_table_.has(index)) return;
        const auto entries = nb::cast<nb::bytes>(page_(index));
        bug_if(entries.size() != sizeof(CharTable::Page), "malformed character table");
        char_table_.add(index, load<CharTable::Page>(entries.c_str()));
    }

    CharTable& char_table_;
    nb::handle page_, clean_;
};

// Reads batches from a Python iterable.
class PythonBatchSource final : public PythonPreparer {
public:
    PythonBatchSource(nb::handle batches, CharTable& char_table, nb::handle page, nb::handle clean)
        : PythonPreparer(char_table, page, clean), batches_(nb::iter(batches)) {}

    Batch* next() override {
        PythonBatch* batch = nullptr;
        with_gil([&] {
            previous_ = std::move(current_);
            current_ = nb::steal(PyIter_Next(batches_.ptr()));
            if (PyErr_Occurred()) throw nb::python_error();
            if (current_.is_valid()) batch = &nb::cast<PythonBatch&>(current_);
        });
        if (batch) batch->seal();
        return batch;
    }

private:
    nb::object batches_, current_, previous_;
};

// Splits words with a Python function from packed words and a number of threads to packed pieces and a count per word.
class PythonSplitter final : public Splitter {
public:
    // `load_weights` is None, or returns the weights for context when they are first needed.
    PythonSplitter(nb::callable function, nb::object load_weights)
        : function_(std::move(function)), load_weights_(std::move(load_weights)) {}

    bool uses_context() const override { return !load_weights_.is_none(); }

    std::span<const int8_t> context_weights() override {
        if (!uses_context()) return {};
        if (has_weights_) return view(weights_);
        with_gil([&] {
            const auto loaded = nb::cast<Vector<int8_t>>(load_weights_());
            reject_if(loaded.size() != size_t{1} << pair_bits, "malformed weights");
            if (!has_weights_) weights_ = loaded;
            has_weights_ = true;
        });
        return view(weights_);
    }

    void split(std::string_view words, Buffer<uint8_t>& pieces, Buffer<uint32_t>& counts, ThreadPool& pool) override {
        const LentPool lent(&pool);
        with_gil([&] {
            const nb::object result = function_(
                steal_or_throw(PyBytes_FromStringAndSize(words.data(), Py_ssize_t(words.size()))), pool.size());
            const auto [packed, sizes] = nb::cast<std::pair<nb::bytes, Ids>>(result);
            pieces.append(static_cast<const uint8_t*>(packed.data()), packed.size());
            counts.append(view(sizes).data(), sizes.size());
        });
    }

private:
    nb::callable function_;
    nb::object load_weights_;
    Vector<int8_t> weights_;
    std::atomic<bool> has_weights_{false};
};

}  // namespace lexarray
