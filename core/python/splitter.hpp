// A step from words to pieces that a Python function takes.
#pragma once

#include <nanobind/stl/pair.h>

#include "python/interop.hpp"
#include "words/splitter.hpp"

namespace lexarray {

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
            counts.append(view_ids(sizes).data(), sizes.size());
        });
    }

private:
    nb::callable function_;
};

}  // namespace lexarray
