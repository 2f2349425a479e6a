// The ways to map tokens to ids: vocabulary lookup and hashing. Interning is in interning.hpp.
#pragma once

#include "words/hot_token_cache.hpp"

namespace lexarray {

// MurmurHash3 (x86, 32 bits, seed 0): the hash of scikit-learn's HashingVectorizer.
// Reads up to 16 bytes past the token's start or 4 past its end.
inline int32_t murmur3(const uint8_t* bytes, size_t size) {
    const auto scramble = [](uint32_t word) { return std::rotl(word * 0xCC9E2D51u, 15) * 0x1B873593u; };
    const auto absorb = [&](uint32_t state, size_t word) {
        return std::rotl(state ^ scramble(load<uint32_t>(bytes + word * 4)), 13) * 5 + 0xE6546B64u;
    };
    const size_t words = size / 4;
    // Always mixing in two words and selecting afterward is faster than a loop whose end is mispredicted.
    const uint32_t first = absorb(0, 0), states[3] = {0, first, absorb(first, 1)};
    uint32_t state = states[words < 2 ? words : 2];
    for (size_t word = 2; word < words; ++word) state = absorb(state, word);
    state ^= scramble(load<uint32_t>(bytes + words * 4) & ((1u << size % 4 * 8) - 1)) ^ uint32_t(size);
    state = (state ^ state >> 16) * 0x85EBCA6Bu;
    state = (state ^ state >> 13) * 0xC2B2AE35u;
    return int32_t(state ^ state >> 16);
}

// What one thread has scanned.
struct ScanOutput {
    Buffer<uint32_t> ids;
    Buffer<size_t> placeholders;  // the positions in `ids` of the words whose ids are not known yet
};

// Receives the scanner's tokens. After `open`, the workers of one pass call it concurrently.
class IdSink {
public:
    virtual ~IdSink() = default;

    virtual void open(const ThreadPool&) {}
    // Appends the tokens' ids. `ends` are positions in the output as if each token had one id, and are corrected.
    virtual void append_ids(const uint8_t* bytes, std::span<const Span> tokens, ScanOutput& output,
                            std::span<int64_t> ends, size_t worker) = 0;
};

// Gives each token one id, between `open` and `close`.
class IdMapper : public IdSink {
public:
    void append_ids(const uint8_t* bytes, std::span<const Span> tokens, ScanOutput& output, std::span<int64_t>,
                    size_t worker) final {
        output.ids.resize(output.ids.size() + tokens.size());
        map_ids(bytes, tokens, output.ids.end() - tokens.size(), worker);
    }

    // Each token has 16 readable bytes after it.
    virtual void map_ids(const uint8_t* bytes, std::span<const Span> tokens, uint32_t* ids, size_t worker) = 0;
    virtual void close() {}
    // Optional work that speeds up later batches. It may run concurrently with copy_final.
    virtual void optimize() {}

    // Every id is below this, or is no_id.
    virtual size_t width() const = 0;
    // Copies ids that were assigned before the last `close`, and translates those that it changed.
    virtual void copy_final(std::span<const uint32_t> ids, uint32_t* to) const {
        std::copy(ids.begin(), ids.end(), to);
    }
};

// Maps a token to its index in a vocabulary, or to `missing`. A model keeps one, which concurrent passes share.
class LookupMapper final : public IdMapper {
public:
    LookupMapper(const TokenTable& vocabulary, uint32_t missing) : vocabulary_(vocabulary), missing_(missing) {}

    void optimize() override {
        if (is_optimizing_.load(std::memory_order_relaxed) || is_optimizing_.exchange(true)) return;
        filled_.update(vocabulary_);
        hot_tokens_ = &filled_;
    }
    void map_ids(const uint8_t* bytes, std::span<const Span> tokens, uint32_t* ids, size_t) override {
        hot_tokens_.load()->find(bytes, tokens, ids, [&](std::span<const Span> block, uint32_t* out) {
            vocabulary_.find(bytes, block, out, [&](Key key, uint32_t hash) {
                const uint32_t id = vocabulary_.find(key, hash);
                return id == no_id ? missing_ : id;
            });
        });
    }
    size_t width() const override { return vocabulary_.size(); }

private:
    const TokenTable& vocabulary_;
    uint32_t missing_;
    HotTokenCache empty_, filled_;
    std::atomic<const HotTokenCache*> hot_tokens_{&empty_};
    std::atomic<bool> is_optimizing_{false};
};

// Maps a token to `first` plus its bucket or, `with_sign`, to twice the bucket plus 1 for a negative hash.
class HashingMapper final : public IdMapper {
public:
    HashingMapper(uint32_t buckets, uint32_t first, bool with_sign)
        : buckets_(buckets), first_(first), with_sign_(with_sign) {
        reject_if(buckets == 0 || size_t(buckets) + first > INT32_MAX, "malformed buckets");
    }

    void map_ids(const uint8_t* bytes, std::span<const Span> tokens, uint32_t* __restrict ids, size_t) override {
        for (const Span token : tokens) {
            const int64_t hash = murmur3(bytes + token.begin, token.size());
            const uint32_t bucket = uint32_t(std::abs(hash)) % buckets_;
            *ids++ = with_sign_ ? bucket * 2 + (hash < 0) : bucket + first_;
        }
    }
    size_t width() const override { return with_sign_ ? size_t(buckets_) * 2 : size_t(buckets_) + first_; }

private:
    uint32_t buckets_, first_;
    bool with_sign_;
};

}  // namespace lexarray
