// Maps a pair of tokens to its merge. It is a perfect hash table, so a lookup has no branch to mispredict, and the
// cache misses of several lookups overlap.
#pragma once

#include "words/token.hpp"

namespace lexarray::subwords {

class MergeTable {
public:
    // A merge packs, from the top: its rank, six bits for the caller's use, and the 32-bit id of the merged token.
    static constexpr uint64_t none = UINT64_MAX;

    // `merges` has triples of ids in rank order: the two tokens and their result. If a pair repeats, the last one wins.
    explicit MergeTable(std::span<const uint32_t> merges) {
        const size_t count = merges.size() / 3;
        reject_if(count >= (1 << 26) - 1, "it has too many merges");
        std::vector<Entry> all;
        for (size_t rank = 0; rank < count; ++rank)
            all.push_back(
                {key_of(merges[rank * 3], merges[rank * 3 + 1]), uint64_t(rank) << 38 | merges[rank * 3 + 2]});
        std::ranges::sort(all, std::greater());
        const auto same_pair = [](const Entry& a, const Entry& b) { return a.key == b.key; };
        all.erase(std::unique(all.begin(), all.end(), same_pair), all.end());
        for (size_t size = all.size() + all.size() / 4 + 16; !lay_out(all, size);) size *= 2;
        first_pairs_.assign(first_ids * first_ids, none);
        for (size_t rank = 0; rank < count; ++rank)
            if (const uint32_t left = merges[rank * 3], right = merges[rank * 3 + 1]; (left | right) < first_ids)
                first_pairs_[left * first_ids + right] = finish(begin(left, right));
    }

    // A lookup in progress: `begin` prefetches the slot, and `finish` reads it.
    struct Lookup {
        uint64_t key;
        size_t slot;
    };
    Lookup begin(uint32_t left, uint32_t right) const {
        const uint64_t key = key_of(left, right);
        const size_t slot = slot_of(key, seeds_[group_of(key)]);
        prefetch(&entries_[slot]);
        return {key, slot};
    }
    uint64_t finish(Lookup lookup) const {
        return entries_[lookup.slot].merge | -uint64_t(entries_[lookup.slot].key != lookup.key);
    }
    uint64_t find(uint32_t left, uint32_t right) const {
        return (left | right) < first_ids ? first_pairs_[left * first_ids + right] : finish(begin(left, right));
    }

private:
    // A word starts as bytes or characters, which usually have the first ids. Their pairs have a plain table too.
    static constexpr uint32_t first_ids = 256;

    struct Entry {
        uint64_t key = 0, merge = none;
        auto operator<=>(const Entry&) const = default;
    };

    // Scrambles the pair without collisions.
    static uint64_t key_of(uint32_t left, uint32_t right) {
        const uint64_t product = (uint64_t(left) << 32 | right) * hash_secret[0];
        return (product ^ product >> 32) * hash_secret[1];
    }
    size_t group_of(uint64_t key) const { return size_t((key >> 32) * seeds_.size() >> 32); }
    size_t slot_of(uint64_t key, uint16_t seed) const {
        return size_t(((key * (2 * uint64_t(seed) + 1) * 0x9E3779B97F4A7C15) >> 32) * entries_.size() >> 32);
    }

    // Hash and displace: the sorted keys fall into small groups. Each group, largest first, gets the first seed that
    // sends all its keys to empty slots.
    bool lay_out(std::span<const Entry> all, size_t size) {
        entries_.assign(size, {});
        seeds_.assign(size / 3, 0);
        std::vector<std::span<const Entry>> groups;
        for (size_t first = 0, last = 1; first < all.size(); ++last)
            if (last == all.size() || group_of(all[last].key) != group_of(all[first].key))
                groups.push_back(all.subspan(first, last - first)), first = last;
        std::ranges::stable_sort(groups, std::greater(), &std::span<const Entry>::size);
        for (const auto group : groups)
            for (uint16_t& seed = seeds_[group_of(group[0].key)]; !try_insert(group, seed);)
                if (++seed == 0) return false;
        return true;
    }

    // Inserts all of the group, or none of it.
    bool try_insert(std::span<const Entry> group, uint16_t seed) {
        for (size_t at = 0; at < group.size(); ++at) {
            Entry& entry = entries_[slot_of(group[at].key, seed)];
            if (entry.merge != none) {
                for (const Entry& placed : group.first(at)) entries_[slot_of(placed.key, seed)] = {};
                return false;
            }
            entry = group[at];
        }
        return true;
    }

    std::vector<Entry> entries_;
    std::vector<uint16_t> seeds_;
    std::vector<uint64_t> first_pairs_;
};

}  // namespace lexarray::subwords
