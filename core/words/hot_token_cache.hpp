// A compact cache of a table's first short tokens, which are mostly its most frequent. A hit takes one load.
#pragma once

#include "words/token_table.hpp"

namespace lexarray {

// A miss falls back to the table, so collisions are harmless and the hash need not be secret.
class HotTokenCache {
public:
    // Caches the tokens that were added to the table since the last call.
    void update(const TokenTable& table) {
        entries_.resize(size, Entry{0, no_token, 0});
        for (; known_ < std::min(table.size(), size + size / 2); ++known_) {
            const std::string_view token = table.token(known_);
            Entry entry = entry_for(reinterpret_cast<const uint8_t*>(token.data()), token.size());
            Entry& slot = entries_[slot_of(entry)];
            if (token.size() > max_bytes || slot.tail != no_token || table.is_hidden(known_)) continue;
            entry.id = uint32_t(known_);
            slot = entry;
        }
    }

    // Writes each token's id. Misses go to fallback(tokens, ids), at most Probes::capacity at a time.
    template <class Fallback>
    void find(const uint8_t* bytes, std::span<const Span> tokens, uint32_t* __restrict ids, Fallback fallback) const {
        Span missed[Probes::capacity];
        uint32_t positions[Probes::capacity], found[Probes::capacity];
        size_t misses = 0;
        const auto resolve_misses = [&] {
            fallback(std::span<const Span>(missed, misses), found);
            for (size_t at = 0; at < misses; ++at) ids[positions[at]] = found[at];
            misses = 0;
        };
        const auto add_miss = [&](size_t at) {
            missed[misses] = tokens[at];
            positions[misses++] = uint32_t(at);
            if (misses == Probes::capacity) resolve_misses();
        };
        const Entry* entries = entries_.data();
        for (size_t first = 0; first < tokens.size(); first += block) {
            const size_t count = std::min(block, tokens.size() - first);
            if (!entries) {
                for (size_t at = 0; at < count; ++at) add_miss(first + at);
                continue;
            }
            uint64_t heads[block];
            uint32_t tails[block], homes[block];
            for (size_t at = 0; at < count; ++at) {
                const Entry wanted = entry_for(bytes + tokens[first + at].begin, tokens[first + at].size());
                heads[at] = wanted.head;
                tails[at] = wanted.tail;
                prefetch(entries + (homes[at] = uint32_t(slot_of(wanted))));
            }
            const auto is_absent = [&, out = ids + first](size_t at) {
                const Entry& entry = entries[homes[at]];
                out[at] = entry.id;
                return ((entry.head ^ heads[at]) | (entry.tail ^ tails[at])) != 0;
            };
            for_each_where(count, is_absent, [&](size_t at) { add_miss(first + at); });
        }
        resolve_misses();
    }

private:
    static constexpr size_t size = 1 << 15, max_bytes = 11, block = 128;
    static constexpr uint32_t no_token = UINT32_MAX;
    // The token's first eleven bytes, then its size, which is twelve for any longer token.
    struct Entry {
        uint64_t head;
        uint32_t tail, id;
    };

    // Reads 12 bytes, however short the token is.
    static Entry entry_for(const uint8_t* bytes, size_t length) {
        static constexpr auto masks = [] {
            std::array<Entry, max_bytes + 2> all{};
            for (size_t kept = 0; kept < all.size(); ++kept) {
                for (size_t at = 0; at < std::min(kept, max_bytes); ++at)
                    at < 8 ? all[kept].head |= uint64_t{0xFF} << at * 8 : all[kept].tail |= 0xFFu << (at - 8) * 8;
                all[kept].id = uint32_t(kept) << 24;
            }
            return all;
        }();
        const Entry& mask = masks[std::min(length, max_bytes + 1)];
        return {load<uint64_t>(bytes) & mask.head, (load<uint32_t>(bytes + 8) & mask.tail) | mask.id, 0};
    }

    static size_t slot_of(const Entry& entry) {
        return (entry.head + entry.tail) * 0x9E3779B97F4A7C15 >> (64 - std::countr_zero(size));
    }

    Buffer<Entry> entries_;
    size_t known_ = 0;
};

}  // namespace lexarray
