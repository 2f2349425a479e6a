// The ids of a table's first short tokens, which are mostly its commonest, at one load each and packed densely.
#pragma once

#include "words/token_table.hpp"

namespace lexarray {

// It only spares the table most look-ups, so its hash need not be secret.
class Shortcut {
public:
    // Takes in what the table has gained.
    void update(const TokenTable& table) {
        entries_.resize(size, Entry{0, no_token, 0});
        for (; known_ < std::min(table.size(), size + size / 2); ++known_) {
            const std::string_view token = table.token(known_);
            Entry entry = entry_for(reinterpret_cast<const uint8_t*>(token.data()), token.size());
            Entry& place = entries_[place_of(entry)];
            if (token.size() > longest || place.tail != no_token || table.is_hidden(known_)) continue;
            entry.id = uint32_t(known_);
            place = entry;
        }
    }

    // Writes each token's id. Those that are not here go to rest(tokens, ids), Probes::capacity at most at a time.
    template <class Rest>
    void find(const uint8_t* bytes, std::span<const Span> tokens, uint32_t* __restrict ids, Rest rest) const {
        Span missed[Probes::capacity];
        uint32_t places[Probes::capacity], found[Probes::capacity];
        size_t misses = 0;
        const auto settle = [&] {
            rest(std::span<const Span>(missed, misses), found);
            for (size_t at = 0; at < misses; ++at) ids[places[at]] = found[at];
            misses = 0;
        };
        const auto note = [&](size_t at) {
            missed[misses] = tokens[at];
            places[misses++] = uint32_t(at);
            if (misses == Probes::capacity) settle();
        };
        const Entry* entries = entries_.data();
        for (size_t first = 0; first < tokens.size(); first += block) {
            const size_t count = std::min(block, tokens.size() - first);
            if (!entries) {
                for (size_t at = 0; at < count; ++at) note(first + at);
                continue;
            }
            uint64_t heads[block];
            uint32_t tails[block], homes[block];
            for (size_t at = 0; at < count; ++at) {
                const Entry wanted = entry_for(bytes + tokens[first + at].begin, tokens[first + at].size());
                heads[at] = wanted.head;
                tails[at] = wanted.tail;
                prefetch(entries + (homes[at] = uint32_t(place_of(wanted))));
            }
            const auto is_absent = [&, out = ids + first](size_t at) {
                const Entry& entry = entries[homes[at]];
                out[at] = entry.id;
                return ((entry.head ^ heads[at]) | (entry.tail ^ tails[at])) != 0;
            };
            for_each_where(count, is_absent, [&](size_t at) { note(first + at); });
        }
        settle();
    }

private:
    static constexpr size_t size = 1 << 15, longest = 11, block = 128;
    static constexpr uint32_t no_token = UINT32_MAX;
    // Eleven bytes, and then how many of them are the token's; twelve for any longer token.
    struct Entry {
        uint64_t head;
        uint32_t tail, id;
    };

    // Reads 12 bytes, however short the token is.
    static Entry entry_for(const uint8_t* bytes, size_t length) {
        static constexpr auto masks = [] {
            std::array<Entry, longest + 2> all{};
            for (size_t kept = 0; kept < all.size(); ++kept) {
                for (size_t at = 0; at < std::min(kept, longest); ++at)
                    at < 8 ? all[kept].head |= uint64_t{0xFF} << at * 8 : all[kept].tail |= 0xFFu << (at - 8) * 8;
                all[kept].id = uint32_t(kept) << 24;
            }
            return all;
        }();
        const Entry& mask = masks[std::min(length, longest + 1)];
        return {load<uint64_t>(bytes) & mask.head, (load<uint32_t>(bytes + 8) & mask.tail) | mask.id, 0};
    }

    static size_t place_of(const Entry& entry) {
        return (entry.head + entry.tail) * 0x9E3779B97F4A7C15 >> (64 - std::countr_zero(size));
    }

    Buffer<Entry> entries_;
    size_t known_ = 0;
};

}  // namespace lexarray
