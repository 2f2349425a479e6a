// Orders tokens by falling count, then by spelling.
#pragma once

#include <vector>

#include "words/table.hpp"

namespace lexarray {

// A radix sort from the first byte on, over the count and then the token. It handles eight bytes
// at a time, so that most moves are of small records and never touch the table.
class Ranking {
public:
    // With no `counts` (one for each token of the table), spelling alone decides.
    static Buffer<uint32_t> of(const Table& table, std::span<const uint32_t> ids, std::span<const int64_t> counts,
                               Crew& crew) {
        Ranking ranking(table, ids.size(), crew);
        for (size_t at = 0; at < ids.size(); ++at)
            ranking.items_[at] = {counts.empty() ? 0 : ~uint64_t(counts[ids[at]]), ids[at]};

        std::vector<Group> groups{{0, ids.size(), 0}};
        const size_t parts = crew.share(ids.size(), 20000);
        for (int round = 0; parts > 1 && round < 64; ++round) {
            const auto largest = std::max_element(groups.begin(), groups.end(),
                                                  [](const Group& a, const Group& b) { return a.size < b.size; });
            if (largest == groups.end() || largest->size * parts * 4 < ids.size()) break;
            const Group group = *largest;
            groups.erase(largest);
            ranking.refine(group, groups);
        }
        std::atomic<size_t> next{0};
        crew.run(parts, [&](size_t) {
            std::vector<Group> pending;
            for (size_t at; (at = next++) < groups.size();)
                for (pending.push_back(groups[at]); !pending.empty();) {
                    const Group group = pending.back();
                    pending.pop_back();
                    ranking.refine(group, pending);
                }
        });

        Buffer<uint32_t> order(ids.size());
        for (size_t at = 0; at < ids.size(); ++at) order[at] = ranking.items_[at].id;
        return order;
    }

private:
    struct Item {
        uint64_t digits;
        uint32_t id;
    };
    // Items that agree on the count and their first `depth` bytes, apart from what `digits` holds.
    struct Group {
        size_t first, size, depth;
    };

    Ranking(const Table& table, size_t size, Crew& crew) : table_(table), items_(size), moved_(size), crew_(crew) {}

    // Seven bytes from `depth` on, then how many of them exist, which tells NUL from the end.
    uint64_t digits(uint32_t id, size_t depth) const {
        const std::string_view token = table_.token(id);
        const size_t size = std::min<size_t>(token.size() - std::min(depth, token.size()), 7);
        uint64_t bytes = 0;
        if (depth == 0)  // every token has 16 readable bytes
            bytes = load<uint64_t>(token.data()) & ((uint64_t{1} << size * 8) - 1);
        else if (size > 0)
            std::memcpy(&bytes, token.data() + depth, size);
        return swap_bytes(bytes) | size;
    }

    // Sorts a small group, or cuts a large one at its first differing byte into `rest`.
    void refine(Group group, std::vector<Group>& rest) {
        Item *items = items_.data() + group.first, *end = items + group.size;
        if (group.size <= 24) {
            std::sort(items, end, [&](const Item& a, const Item& b) {
                return a.digits != b.digits ? a.digits < b.digits : table_.spelled_before(a.id, b.id);
            });
            return;
        }
        if (group.size > 4096) crew_.poll();
        uint64_t differing = 0;
        for (const Item* item = items; item < end; ++item) differing |= item->digits ^ items->digits;
        if (differing == 0) {
            if (group.depth > table_.token(items->id).size()) return;  // one token, listed many times
            for (Item* item = items; item < end; ++item) item->digits = digits(item->id, group.depth);
            return rest.push_back({group.first, group.size, group.depth + 7});
        }
        const int shift = std::max(int(std::bit_width(differing)) - 8, 0);
        size_t starts[257] = {};
        for (const Item* item = items; item < end; ++item) ++starts[(item->digits >> shift & 255) + 1];
        for (size_t digit = 0; digit < 256; ++digit) {
            if (starts[digit + 1] > 1) rest.push_back({group.first + starts[digit], starts[digit + 1], group.depth});
            starts[digit + 1] += starts[digit];
        }
        Item* moved = moved_.data() + group.first;
        for (const Item* item = items; item < end; ++item) moved[starts[item->digits >> shift & 255]++] = *item;
        std::copy_n(moved, group.size, items);
    }

    const Table& table_;
    Buffer<Item> items_, moved_;
    Crew& crew_;
};

}  // namespace lexarray
