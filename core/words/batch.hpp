// Texts on their way through a pass, and where they come from.
#pragma once

#include "words/text.hpp"

namespace lexarray {

struct Batch {
    std::vector<Text> texts;
    // A chunk is what one thread scans at a time. This has the first text of each, and then the number of texts.
    std::vector<size_t> cuts{0};
    // The texts whose row goes on in the next text. No n-gram crosses such a seam.
    std::vector<size_t> seams;
};

class Feed {
public:
    virtual ~Feed() = default;

    // The next batch, or null. Only the crew's owner asks, and the batch before stays valid until it asks again.
    virtual Batch* next() = 0;
    // Makes texts `first` to `last` fit for the alphabet: fetches its missing pages, and cleans what it cannot.
    // Any worker may ask.
    virtual void prepare(Batch& batch, size_t first, size_t last) = 0;
};

}  // namespace lexarray
