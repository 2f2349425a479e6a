// A set of token rules, as the scanner needs it. Python's Scheme makes it.
#pragma once

#include "words/alphabet.hpp"
#include "words/chunks.hpp"
#include "words/token_table.hpp"

namespace lexarray {

struct Scheme {
    // Mirrors lexarray.words.scheme.Cut.
    enum class Cut : uint8_t { words, long_words, chars, chars_in_words, by_script, chunks };

    std::shared_ptr<Alphabet> alphabet;
    Cut cut;
    size_t shortest, longest;  // n-gram orders
    size_t min_length;         // of a word, in characters
    TokenTable stop_words;
    Chunks chunks;
};

}  // namespace lexarray
