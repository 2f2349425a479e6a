// Stems words on many threads with libstemmer, Snowball's C library.
#pragma once

#include "words/splitter.hpp"

namespace lexarray {

// Gives each word one piece. A word that has a surrogate, or whose stem would be empty, stays as it is.
class Snowball {
public:
    // The addresses of sb_stemmer_new, sb_stemmer_stem, sb_stemmer_length and sb_stemmer_delete.
    using Functions = std::tuple<uintptr_t, uintptr_t, uintptr_t, uintptr_t>;

    Snowball(const Functions& functions, std::string language)
        : create_(reinterpret_cast<decltype(create_)>(std::get<0>(functions))),
          stem_(reinterpret_cast<decltype(stem_)>(std::get<1>(functions))),
          length_(reinterpret_cast<decltype(length_)>(std::get<2>(functions))),
          destroy_(reinterpret_cast<decltype(destroy_)>(std::get<3>(functions))),
          language_(std::move(language)) {}

    // Returns the packed stems of packed words.
    Buffer<uint8_t> stem(std::string_view words, ThreadPool& pool) const {
        Buffer<uint8_t> stems;
        Buffer<uint32_t> counts;
        split_runs<std::string, Stemmer>(words, stems, counts, pool, [&](WordRun<std::string>& run, Stemmer& stemmer) {
            if (!stemmer) stemmer = Stemmer(create_(language_.c_str(), "UTF_8"), destroy_);
            if (!stemmer) throw std::bad_alloc();
            for_each_packed(run.words, [&](std::string_view word) {
                run.pieces.append(stem_of(word, stemmer.get())).push_back(char(gap_byte));
            });
        });
        return stems;
    }

private:
    using Stemmer = std::unique_ptr<void, std::function<void(void*)>>;

    static bool has_surrogate(std::string_view word) {
        for (size_t at = 1; at < word.size(); ++at)
            if (uint8_t(word[at - 1]) == 0xED && uint8_t(word[at]) >= 0xA0) return true;
        return false;
    }

    std::string_view stem_of(std::string_view word, void* stemmer) const {
        if (word.size() > INT32_MAX / 2 || has_surrogate(word)) return word;
        const char* const stem = stem_(stemmer, word.data(), int(word.size()));
        if (!stem) throw std::bad_alloc();
        const auto size = size_t(length_(stemmer));
        return size ? std::string_view(stem, size) : word;
    }

    void* (*create_)(const char* language, const char* encoding);
    const char* (*stem_)(void* stemmer, const char* word, int size);
    int (*length_)(void* stemmer);
    void (*destroy_)(void* stemmer);
    std::string language_;
};

}  // namespace lexarray
