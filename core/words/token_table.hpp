// Tokens numbered in the order they were added: an open-addressing index over a dense key array.
#pragma once

#include <stdexcept>

#include "base/buffer.hpp"
#include "base/crew.hpp"
#include "base/ragged.hpp"
#include "words/token.hpp"

namespace lexarray {

class Table {
public:
    static constexpr size_t max_size = INT32_MAX;

    size_t size() const { return keys_.size() - 1; }

    std::string_view token(size_t id) const {
        const Key& key = keys_[id + 1];
        return {key.is_long() ? long_bytes_.data() + key.low : reinterpret_cast<const char*>(&key), key.size()};
    }

    bool spelled_before(size_t first, size_t second) const {
        const Key &a = keys_[first + 1], &b = keys_[second + 1];
        if (a.is_long() || b.is_long()) return token(first) < token(second);
        return a.low != b.low ? swap_bytes(a.low) < swap_bytes(b.low) : swap_bytes(a.high) < swap_bytes(b.high);
    }

    uint32_t find(Key key, uint32_t hash) const { return slots_[place(key, hash)].id; }
    uint32_t find(Key key) const { return find(key, hash_of(key)); }

    // Writes the id of each probed token, or `missing`, and lists the places of the missing ones.
    size_t find(const Probes& probes, size_t count, uint32_t missing, uint32_t* __restrict ids,
                uint32_t* __restrict missed) const {
        const Slot* slots = slots_.data();
        const Key* keys = keys_.data();
        const unsigned shift = shift_;
        // Most tokens are short and lie in their own slot. Those are settled first, with no branch to guess.
        // A long token never passes here: its probe holds an address, and its stored key an offset.
        size_t misses = 0;
        for_each_where(
            count,
            [&](size_t at) {
                const uint32_t id = ids[at] = slots[probes.hashes[at] >> shift].id;
                const Key& stored = keys[uint32_t(id + 1)];
                return ((stored.low ^ probes.lows[at]) | (stored.high ^ probes.highs[at])) != 0;
            },
            [&](size_t at) {
                const uint32_t id = find(probes.key(at), probes.hashes[at]);
                ids[at] = id == no_id ? missing : id;
                if (id == no_id) missed[misses++] = uint32_t(at);
            });
        return misses;
    }

    // Fills `probes` with key_of(0 ... count - 1), fetching ahead what finding them will read.
    template <class KeyOf>
    void approach(size_t count, Probes& probes, KeyOf key_of) const {
        const Slot* slots = slots_.data();
        const unsigned shift = shift_;
        for (size_t at = 0; at < count; ++at) {
            const auto [low, high] = key_of(at);
            const uint32_t hash = hash_of({low, high});
            prefetch(slots + (hash >> shift));
            probes.lows[at] = low;
            probes.highs[at] = high;
            probes.hashes[at] = hash;
        }
        if (size() < cached_size) return;
        for (size_t at = 0; at < count; ++at) {
            const Slot slot = slots[probes.hashes[at] >> shift];
            prefetch(keys_.data() + uint32_t(slot.id + 1));
        }
    }

    uint32_t add(Key key, uint32_t hash) {
        Slot& slot = slots_[place(key, hash)];
        if (slot.id != no_id) return slot.id;
        const uint32_t id = add_hidden(key);
        slot = {hash, id};
        if (size() * 2 > slots_.size()) reserve(size());
        return id;
    }

    // Gives the token an id under which `find` will never report it.
    uint32_t add_hidden(Key key) {
        if (size() == max_size)
            throw std::length_error("more than 2,147,483,647 distinct tokens; hash them with buckets=");
        Key* stored = keys_.spare(1);
        stored->high = key.high;
        stored->low = key.is_long() ? long_bytes_.size() : key.low;
        if (key.is_long()) long_bytes_.append(key.long_bytes(), key.size());
        keys_.set_end(stored + 1);
        return uint32_t(size() - 1);
    }

    // Adds other's tokens id_of(0 ... count - 1), and writes their ids here to `ids`.
    template <class IdOf>
    void add_from(const Table& other, size_t count, IdOf id_of, uint32_t* ids, Crew& crew) {
        visit(other, count, id_of, crew, [&](size_t at, Key key, uint32_t hash) { ids[at] = add(key, hash); });
    }

    // The id here of each of other's tokens.
    Buffer<uint32_t> find_all(const Table& other, Crew& crew) const {
        Buffer<uint32_t> ids(other.size());
        visit(other, other.size(), std::identity(), crew,
              [&](size_t at, Key key, uint32_t hash) { ids[at] = find(key, hash); });
        return ids;
    }

    void add_from(const Table& other, uint32_t* ids, Crew& crew) {
        add_from(other, other.size(), std::identity(), ids, crew);
    }

    void reserve(size_t tokens) {
        // Small tables stay emptier, since a collision costs more than their memory does.
        const size_t wanted = std::min(std::bit_ceil(tokens * (tokens < 16384 ? 8 : 2)), size_t{1} << 32);
        if (wanted <= slots_.size()) return;
        Buffer<Slot> slots(wanted, Slot{0, no_id});
        const auto shift = unsigned(32 - std::countr_zero(wanted));
        // A hash's top bits are its place, so this reads and writes in order.
        for (const Slot& slot : slots_) {
            if (slot.id == no_id) continue;
            size_t at = slot.hash >> shift;
            while (slots[at].id != no_id) at = (at + 1) & (wanted - 1);
            slots[at] = slot;
        }
        slots_ = std::move(slots);
        shift_ = shift;
    }

    void clear() {
        if (size() > 0) std::fill(slots_.begin(), slots_.end(), Slot{0, no_id});
        keys_.resize(1);
        long_bytes_.clear();
    }

private:
    struct Slot {
        uint32_t hash, id;
    };
    static constexpr size_t cached_size = 1 << 15;

    Key key(size_t id) const {
        const auto [low, high] = keys_[id + 1];
        return {keys_[id + 1].is_long() ? low + reinterpret_cast<uintptr_t>(long_bytes_.data()) : low, high};
    }

    template <class IdOf, class Visit>
    void visit(const Table& other, size_t count, IdOf id_of, Crew& crew, Visit use) const {
        Probes probes;
        for (size_t first = 0; first < count; first += Probes::capacity) {
            const size_t size = std::min(Probes::capacity, count - first);
            approach(size, probes, [&](size_t at) { return other.key(id_of(first + at)); });
            for (size_t at = 0; at < size; ++at) use(first + at, probes.key(at), probes.hashes[at]);
            if (first % 32768 == 0) crew.poll();
        }
    }

    // The slot that holds the token, or the empty one where it would go.
    size_t place(Key key, uint32_t hash) const {
        for (size_t at = hash >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
            const Slot slot = slots_[at];
            if (slot.id == no_id) return at;
            if (slot.hash != hash) continue;
            const Key& stored = keys_[slot.id + 1];
            if (stored.high != key.high) continue;
            if (key.is_long() ? std::memcmp(&long_bytes_[stored.low], key.long_bytes(), key.size()) == 0
                              : stored.low == key.low)
                return at;
        }
    }

    Buffer<Slot> slots_{16, Slot{0, no_id}};
    unsigned shift_ = 28;
    // Token i has key i + 1. An empty slot thus leads to key 0, which equals no token.
    Buffer<Key> keys_{1, Key{1, 0}};
    Buffer<char> long_bytes_;
};

}  // namespace lexarray
