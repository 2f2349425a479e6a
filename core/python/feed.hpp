// Feeds a pass from Python, taking the GIL only for that.
#pragma once

#include "python/batch.hpp"
#include "words/alphabet.hpp"
#include "words/splitter.hpp"

namespace lexarray {

// Make and destroy it with the GIL held.
class PythonFeed final : public Feed {
public:
    // page(index) gives a page of the alphabet, and clean(text) cleans a text that the alphabet cannot.
    PythonFeed(nb::handle batches, Alphabet& alphabet, nb::handle page, nb::handle clean)
        : batches_(nb::iter(batches)), alphabet_(alphabet), page_(page), clean_(clean) {
        fetch(0);
    }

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

    void prepare(Batch& texts, size_t first, size_t last) override {
        auto& batch = static_cast<PythonBatch&>(texts);
        const std::vector<size_t> unclean = survey(batch, first, last);
        if (unclean.empty()) return;
        with_gil([&] {
            for (const size_t at : unclean) batch.replace(at, clean_);
        });
        for (const size_t at : unclean) survey(batch, at, at + 1);  // cleaning may have brought new letters
    }

private:
    using Need = Alphabet::Need;

    // Fetches the pages that the texts need, and lists those that need cleaning.
    std::vector<size_t> survey(const PythonBatch& batch, size_t first, size_t last) {
        for (;;) {
            std::vector<size_t> unclean;
            std::set<size_t> lacking;
            for (size_t at = first; at < last; ++at) {
                const Need need = alphabet_.survey(batch.texts[at], [&](size_t index) { lacking.insert(index); });
                if (need == Need::valid_utf8) batch.refuse(at, "is not valid UTF-8; decode it with its real encoding");
                if (need == Need::cleaning) unclean.push_back(at);
            }
            if (lacking.empty()) return unclean;
            with_gil([&] {
                for (const size_t index : lacking) fetch(index);
            });
        }
    }

    void fetch(size_t index) {
        if (alphabet_.has(index)) return;
        const auto letters = nb::cast<nb::bytes>(page_(index));
        bug_if(letters.size() != sizeof(Alphabet::Page), "malformed letter table");
        alphabet_.add(index, load<Alphabet::Page>(letters.c_str()));
    }

    nb::object batches_, current_, previous_;
    Alphabet& alphabet_;
    nb::handle page_, clean_;
};

// A step from words to pieces that a Python function takes.
// The function takes packed words, and returns their packed pieces and how many each word has.
class PythonSplitter final : public Splitter {
public:
    explicit PythonSplitter(nb::callable function) : function_(std::move(function)) {}

    void split(std::string_view words, Buffer<uint8_t>& pieces, Buffer<uint32_t>& counts, Crew&) override {
        with_gil([&] {
            const nb::object result =
                function_(owned(PyBytes_FromStringAndSize(words.data(), Py_ssize_t(words.size()))));
            const auto [packed, sizes] = nb::cast<std::pair<nb::bytes, Ids>>(result);
            pieces.append(static_cast<const uint8_t*>(packed.data()), packed.size());
            counts.append(view(sizes).data(), sizes.size());
        });
    }

private:
    nb::callable function_;
};

}  // namespace lexarray
