// Tokens numbered in the order they were added: an index over a dense array of keys.
#pragma once

#include "base/ragged.hpp"
#include "words/token.hpp"

namespace lexarray {

// The index of a token table: open addressing, which many threads can search and fill at once.
// A slot packs a token's hash above its id plus 1, and is 0 when empty. The hash's top bits select the home slot.
class Slots {
public:
    static uint64_t slot(uint32_t hash, uint32_t id) { return uint64_t(hash) << 32 | (id + 1); }
    static uint32_t id_in(uint64_t slot) { return uint32_t(slot) - 1; }
    static uint32_t hash_in(uint64_t slot) { return uint32_t(slot >> 32); }

    size_t size() const { return slots_.size(); }
    const uint64_t* data() const { return slots_.data(); }
    unsigned shift() const { return shift_; }
    size_t home(uint32_t hash) const { return hash >> shift_; }
    size_t after(size_t at) const { return (at + 1) & (size() - 1); }

    uint64_t operator[](size_t at) const { return as_atomic(slots_[at]).load(std::memory_order_acquire); }
    void set(size_t at, uint64_t slot) { slots_[at] = slot; }
    void clear() { std::ranges::fill(slots_, 0); }
    // Fills an empty slot, unless another thread has just done so.
    bool take(size_t at, uint64_t slot) {
        uint64_t empty = 0;
        return as_atomic(slots_[at]).compare_exchange_strong(empty, slot, std::memory_order_acq_rel);
    }

    // The number of tokens that fit. Small tables stay emptier, since a collision costs more than their memory.
    static size_t capacity(size_t size) {
        return size < size_t{1} << 17 ? size / 8 : size < size_t{1} << 21 ? size / 2 : size / 8 * 5;
    }

    // Grows to fit `tokens`. Needs exclusive access. in_parts(task) must run task(0 ... parts - 1) on any threads.
    template <class InParts>
    void reserve(size_t tokens, size_t parts, InParts in_parts) {
        size_t wanted = size();
        while (capacity(wanted) < tokens) wanted *= 2;
        if (wanted == size()) return;
        Buffer<uint64_t> grown(wanted);
        const size_t factor = wanted / size();
        const auto shift = unsigned(32 - std::countr_zero(wanted));
        // Entries between two empty slots stay between those slots' scaled positions, so the parts never overlap.
        const auto part_start = [&](size_t part) {
            size_t at = size() * part / parts;
            while (slots_[at & (size() - 1)] != 0) ++at;
            return at;
        };
        const auto move = [&](const uint64_t* from, size_t count) {
            const auto is_used = [=](size_t at) { return from[at] != 0; };
            for_each_where(count, is_used, [&](size_t at) {
                size_t to = hash_in(from[at]) >> shift;
                while (grown[to] != 0) to = (to + 1) & (wanted - 1);
                grown[to] = from[at];
            });
        };
        in_parts([&](size_t part) {
            const size_t begin = part_start(part), end = part_start(part + 1);
            // The last part wraps around the end.
            const std::pair<size_t, size_t> runs[] = {
                {std::min(begin, size()), std::min(end, size())},
                {std::max(begin, size()) - size(), std::max(end, size()) - size()}};
            for (const auto& [first, last] : runs)
                std::fill(grown.data() + first * factor, grown.data() + last * factor, 0);
            for (const auto& [first, last] : runs) move(slots_.data() + first, last - first);
        });
        slots_ = std::move(grown);
        shift_ = shift;
    }

private:
    Buffer<uint64_t> slots_{16, 0};
    unsigned shift_ = 28;
};

class TokenTable {
public:
    static constexpr size_t max_size = INT32_MAX;

    size_t size() const { return keys_.size() - 1; }

    std::string_view token(size_t id) const {
        const Key& key = keys_[id + 1];
        return {key.is_long() ? long_bytes_.data() + key.low : reinterpret_cast<const char*>(&key), key.size()};
    }
    bool is_hidden(size_t id) const { return std::binary_search(hidden_.begin(), hidden_.end(), id); }
    void prefetch_entry(size_t id) const { prefetch(keys_.data() + id + 1); }

    // Returns all tokens, with a gap byte after each.
    Buffer<char> packed(ThreadPool& pool) const {
        std::vector<size_t> starts(size() / block + 2, 0);
        pool.blocks(size(), block, [&](size_t begin, size_t end) {
            size_t bytes = 0;
            for (size_t id = begin; id < end; ++id) bytes += token(id).size() + 1;
            starts[begin / block + 1] = bytes;
        });
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        Buffer<char> bytes(starts.back());
        pool.blocks(size(), block, [&](size_t begin, size_t end) {
            char *out = &bytes[starts[begin / block]], *const last = bytes.data() + starts[begin / block + 1];
            for (size_t id = begin; id < end; ++id) {
                const std::string_view own = token(id);
                own.size() <= 16 && last - out >= 16 ? std::memcpy(out, own.data(), 16)
                                                     : std::memcpy(out, own.data(), own.size());
                out += own.size();
                *out++ = char(gap_byte);
            }
        });
        return bytes;
    }

    uint32_t find(Key key, uint32_t hash) const {
        size_t at = slots_.home(hash);
        return search(key, hash, at);
    }
    uint32_t find(Key key) const { return find(key, hash_of(key)); }

    // Writes the ids of up to Probes::capacity tokens. A token that is not in its home slot gets resolve(key, hash).
    template <class Resolve>
    void find(const uint8_t* bytes, std::span<const Span> tokens, uint32_t* __restrict ids, Resolve resolve) const {
        Probes probes;
        const auto key_of = [=](size_t at) { return Key::of(bytes + tokens[at].begin, tokens[at].size()); };
        prepare_probes(tokens.size(), probes, key_of);
        const uint64_t* slots = slots_.data();
        const Key* keys = keys_.data();
        const unsigned shift = slots_.shift();
        // Most tokens are short and in their home slot. Those are resolved first, without a branch. A long token never
        // matches here: its probe has an address where its stored key has an offset.
        uint8_t rest[Probes::capacity];
        size_t left = 0;
        const auto is_unresolved = [&](size_t at) {
            const auto entry = uint32_t(as_atomic(slots[probes.hashes[at] >> shift]).load(std::memory_order_acquire));
            ids[at] = entry - 1;
            return ((keys[entry].low ^ probes.lows[at]) | (keys[entry].high ^ probes.highs[at])) != 0;
        };
        for_each_where(tokens.size(), is_unresolved, [&](size_t at) {
            rest[left++] = uint8_t(at);
            if (const Key& stored = keys[uint32_t(ids[at] + 1)]; stored.is_long()) prefetch(&long_bytes_[stored.low]);
        });
        for (const size_t at : std::span(rest, left)) ids[at] = resolve(probes.key(at), probes.hashes[at]);
    }

    // Calls use(at, key, hash) for key_of(0 ... count - 1), in blocks whose cache misses overlap.
    template <class KeyOf, class Use>
    void visit(size_t count, KeyOf key_of, Use use) const {
        Probes probes;
        for (size_t first = 0; first < count; first += Probes::capacity) {
            const size_t size = std::min(Probes::capacity, count - first);
            prepare_probes(size, probes, [&](size_t at) { return key_of(first + at); });
            for (size_t at = 0; at < size; ++at) use(first + at, probes.key(at), probes.hashes[at]);
        }
    }

    uint32_t add(Key key, uint32_t hash) {
        size_t at = slots_.home(hash);
        if (const uint32_t found = search(key, hash, at); found != no_id) return found;
        const uint32_t id = add_key(key);
        slots_.set(at, Slots::slot(hash, id));
        if (size() > Slots::capacity(slots_.size())) reserve(size());
        return id;
    }

    // Adds a token that has an id, but that `find` never returns.
    void add_hidden(Key key) { hidden_.push_back(add_key(key)); }

    // Returns this table's id for each of other's tokens, adding those that are new.
    Buffer<uint32_t> add_all(const TokenTable& other, ThreadPool& pool) {
        reserve(other.size());
        Buffer<uint32_t> ids(other.size());
        const auto key_of = [&](size_t id) { return other.key(id); };
        visit(other.size(), key_of, [&](size_t id, Key key, uint32_t hash) {
            ids[id] = add(key, hash);
            if (id % block == 0) pool.poll();
        });
        return ids;
    }

    // Returns this table's id for each of other's tokens, or no_id.
    Buffer<uint32_t> find_all(const TokenTable& other, ThreadPool& pool) const {
        Buffer<uint32_t> ids(other.size());
        pool.blocks(other.size(), block, [&](size_t begin, size_t end) {
            const auto key_of = [&](size_t at) { return other.key(begin + at); };
            visit(end - begin, key_of, [&](size_t at, Key key, uint32_t hash) { ids[begin + at] = find(key, hash); });
        });
        return ids;
    }

    // Appends other's tokens with these `ids`. They must be distinct and new to this table.
    void append(const TokenTable& other, std::span<const uint32_t> ids, ThreadPool& pool) {
        const size_t first = size(), parts = pool.threads_for(ids.size(), block);
        require_capacity(first + ids.size());
        slots_.reserve(first + ids.size(), parts,
                       [&](auto part) { pool.for_each(parts, [&](size_t at, size_t) { part(at); }); });
        keys_.reserve(keys_.size() + ids.size());
        Key* copied = keys_.end();
        std::vector<size_t> offsets(ids.size() / block + 2, 0);
        offsets[0] = long_bytes_.size();
        pool.blocks(ids.size(), block, [&](size_t begin, size_t end) {
            size_t bytes = 0;
            for (size_t at = begin; at < end; ++at) {
                copied[at] = other.key(ids[at]);
                bytes += copied[at].is_long() ? copied[at].size() : 0;
            }
            offsets[begin / block + 1] = bytes;
        });
        std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
        long_bytes_.resize(offsets.back());
        pool.blocks(ids.size(), block, [&](size_t begin, size_t end) {
            size_t offset = offsets[begin / block];
            const auto key_of = [&](size_t at) {
                const Key& ahead = copied[std::min(begin + at + 16, end - 1)];
                prefetch(ahead.long_bytes());  // harmless for a short token
                return copied[begin + at];
            };
            visit(end - begin, key_of, [&](size_t at, Key key, uint32_t hash) {
                const auto id = uint32_t(first + begin + at);
                offset = store(id, key, offset);
                for (size_t to = slots_.home(hash); slots_[to] != 0 || !slots_.take(to, Slots::slot(hash, id));)
                    to = slots_.after(to);
            });
        });
        keys_.set_end(copied + ids.size());
    }

    void reserve(size_t tokens) {
        slots_.reserve(tokens, 1, [](auto part) { part(0); });
    }

private:
    friend class InterningMapper;
    static constexpr size_t block = 1 << 13, cached_slots = 1 << 16;

    static void require_capacity(size_t tokens) {
        reject_if(tokens > max_size, "more than 2,147,483,647 distinct tokens; hash them with buckets=");
    }

    Key key(size_t id) const {
        const auto [low, high] = keys_[id + 1];
        return {keys_[id + 1].is_long() ? low + reinterpret_cast<uintptr_t>(long_bytes_.data()) : low, high};
    }

    uint32_t add_key(Key key) {
        require_capacity(size() + 1);
        keys_.reserve(keys_.size() + 1);
        const size_t offset = long_bytes_.size();
        if (key.is_long()) long_bytes_.resize(offset + key.size());
        keys_.resize(keys_.size() + 1);
        store(uint32_t(size() - 1), key, offset);
        return uint32_t(size() - 1);
    }

    // Stores a key. A long token's bytes are copied to `offset`. Returns the offset after them.
    size_t store(uint32_t id, Key key, size_t offset) {
        Key& stored = keys_[size_t(id) + 1];
        stored.high = key.high;
        stored.low = key.is_long() ? offset : key.low;
        if (!key.is_long()) return offset;
        std::memcpy(&long_bytes_[offset], key.long_bytes(), key.size());
        return offset + key.size();
    }

    // Fills `probes` with key_of(0 ... count - 1), and prefetches what their lookups will read.
    template <class KeyOf>
    void prepare_probes(size_t count, Probes& probes, KeyOf key_of) const {
        const uint64_t* slots = slots_.data();
        const unsigned shift = slots_.shift();
        for (size_t at = 0; at < count; ++at) {
            const auto [low, high] = key_of(at);
            const uint32_t hash = hash_of({low, high});
            prefetch(slots + (hash >> shift));
            probes.lows[at] = low;
            probes.highs[at] = high;
            probes.hashes[at] = hash;
        }
        if (slots_.size() <= cached_slots) return;
        const Key* keys = keys_.data();
        for (size_t at = 0; at < count; ++at)
            prefetch(keys + uint32_t(as_atomic(slots[probes.hashes[at] >> shift]).load(std::memory_order_relaxed)));
    }

    // Returns the token's id, probing from slot `at`. Leaves `at` at its slot, or at the empty one where it would go.
    uint32_t search(Key key, uint32_t hash, size_t& at) const {
        for (;; at = slots_.after(at)) {
            const uint64_t slot = slots_[at];
            if (slot == 0) return no_id;
            if (Slots::hash_in(slot) != hash) continue;
            const Key& stored = keys_[uint32_t(slot)];
            if (stored.high != key.high) continue;
            if (key.is_long() ? same_long_bytes(&long_bytes_[stored.low], key) : stored.low == key.low)
                return Slots::id_in(slot);
        }
    }

    static bool same_long_bytes(const char* bytes, Key key) {
        const size_t size = key.size();
        if (size > 32) return std::memcmp(bytes, key.long_bytes(), size) == 0;
        uint64_t differing = 0;
        for (const size_t at : {size_t{0}, size_t{8}, size - 16, size - 8})
            differing |= load<uint64_t>(bytes + at) ^ load<uint64_t>(key.long_bytes() + at);
        return differing == 0;
    }

    Slots slots_;
    // Token i has key i + 1. An empty slot thus leads to key 0, which equals no token.
    Buffer<Key> keys_{1, Key{1, 0}};
    Buffer<char> long_bytes_;
    std::vector<uint32_t> hidden_;
};

}  // namespace lexarray
