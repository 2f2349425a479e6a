// A text's character n-grams as 64-bit hashes, their exact Jaccard similarity, and their MinHash sketch.
#pragma once

#include "base/ragged.hpp"
#include "words/token.hpp"

namespace lexarray {

struct ShingledTexts {
    // Writes the hashes of a text's n-grams, with repeats. A text of fewer than n characters is its own n-gram.
    void list(size_t row, Buffer<uint32_t>& chars, Buffer<uint64_t>& shingles) const {
        constexpr uint64_t base = 0x9E3779B97F4A7C15;
        chars.clear();
        for (const uint32_t word : texts.row(row)) chars.append(words.row(word).data(), words.row(word).size());
        const size_t size = chars.size() - (chars.size() > 0),
                     first_size = std::min(n, size);  // without the last space
        shingles.resize(size - first_size + 1);
        uint64_t hash = 0, power = 1;
        for (size_t at = 0; at < first_size; ++at, power *= base) hash = hash * base + (chars[at] + 1);
        uint64_t* const out = shingles.data();
        const uint32_t* const text = chars.data();
        out[0] = hash;
        for (size_t at = first_size; at < size; ++at)
            out[at - first_size + 1] = hash = hash * base + (text[at] + 1 - (text[at - first_size] + 1) * power);
    }

    Ragged texts;  // as ids of words
    Ragged words;  // the code points of each, and then a space
    size_t n;
};

// The distinct n-grams of one text, to compare with those of others.
class ShingleSet {
public:
    // Also removes the repeats from `shingles`.
    void assign(Buffer<uint64_t>& shingles) {
        const size_t capacity = std::bit_ceil(2 * shingles.size() + 2);
        shift_ = 64 - std::countr_zero(capacity);
        slots_.clear();
        slots_.resize(capacity, no_id);
        members_.clear();
        reject_if(shingles.size() >= no_id, "a text has more than 4,294,967,294 characters");
        for (const uint64_t shingle : shingles)
            if (uint32_t& slot = slots_[find(shingle)]; slot == no_id) {
                slot = uint32_t(members_.size());
                members_.push_back(shingle);
            }
        shingles.set_end(std::ranges::copy(members_, shingles.begin()).out);
    }

    double jaccard(const ShingleSet& other) const {
        size_t shared = 0;
        for (const uint64_t shingle : other.members_) shared += slots_[find(shingle)] != no_id;
        return double(shared) / double(members_.size() + other.members_.size() - shared);
    }

private:
    size_t find(uint64_t shingle) const {
        size_t at = keyed_hash(shingle, 0) >> shift_;
        while (slots_[at] != no_id && members_[slots_[at]] != shingle) at = (at + 1) & (slots_.size() - 1);
        return at;
    }

    Buffer<uint32_t> slots_;
    Buffer<uint64_t> members_;
    int shift_ = 0;
};

constexpr size_t sketch_size = 128;
// Two texts agree in each value with a probability of their Jaccard similarity.
using Sketch = std::array<uint64_t, sketch_size>;

// Each round hashes every n-gram into one bin, until no bin is empty, and a bin keeps the least hash of its first round
// (Dahlgaard, Knudsen and Thorup 2017). A long text needs one round, where MinHash would hash it once for each bin.
inline void make_sketch(Buffer<uint64_t>& shingles, ShingleSet& scratch, Sketch& sketch) {
    sketch.fill(UINT64_MAX);
    uint64_t seed = 0xD6E8FEB86659FD93;
    for (uint64_t round = 0, filled = 0; filled < sketch_size; ++round, seed += 0x9E3779B97F4A7C15) {
        if (round == 2 && shingles.size() > 4 * sketch_size) scratch.assign(shingles);  // they are mostly repeats
        for (const uint64_t shingle : shingles) {
            const uint64_t hash = fold_multiply(shingle ^ seed, (shingle + 0xA0761D6478BD642F) ^ seed >> 29);
            uint64_t& bin = sketch[hash % sketch_size];
            filled += bin == UINT64_MAX;
            bin = std::min(bin, round << 40 | hash >> 24);
        }
    }
}

}  // namespace lexarray
