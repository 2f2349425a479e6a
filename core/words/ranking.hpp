// Orders tokens by falling count, then by spelling.
#pragma once

#include "base/indexing.hpp"
#include "words/token_table.hpp"

namespace lexarray {

// Threads first deal the tokens into piles whose borders come from a sample. Each pile then gets a radix sort
// from the first byte on, over the count and then the token. That handles eight bytes at a time, so that most
// moves are of small records and never touch the table.
class Ranking {
public:
    // With no `counts` (one for each token of the table), spelling alone decides.
    static Buffer<uint32_t> of(const TokenTable& table, std::span<const uint32_t> ids, Strided<int64_t> counts,
                               Crew& crew) {
        Ranking ranking(table, counts, ids.size(), crew);
        const std::vector<Group> piles = ranking.deal(ids);
        Buffer<uint32_t> order(ids.size());
        PerWorker<Buffer<Item>> spares(crew.size());
        crew.each(piles.size(), [&](size_t pile, size_t worker) {
            for (std::vector<Group> pending{piles[pile]}; !pending.empty();) {
                const Group group = pending.back();
                pending.pop_back();
                ranking.refine(group, pending, spares.of(worker));
            }
            for (size_t at = piles[pile].first, end = at + piles[pile].size; at < end; ++at)
                order[at] = ranking.items_[at].id;
        });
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

    // A token's place in the order, as far as its count and its first bytes tell.
    struct Place {
        uint64_t count, digits;
        bool operator<(const Place& other) const {
            return (count < other.count) | ((count == other.count) & (digits < other.digits));
        }
    };
    static constexpr size_t most_piles = 64, block = 1 << 14;

    Ranking(const TokenTable& table, Strided<int64_t> counts, size_t size, Crew& crew)
        : table_(table), counts_(counts), items_(size), crew_(crew) {}

    Place place_of(uint32_t id) const { return {counts_.size ? ~uint64_t(counts_[id]) : 0, digits(id, 0)}; }

    std::vector<Group> deal(std::span<const uint32_t> ids) {
        const size_t piles = std::bit_floor(std::clamp<size_t>(ids.size() / 4096, 1, most_piles));
        std::vector<Place> sample, borders(piles);  // pile i starts at border i
        for (size_t at = 0; piles > 1 && at < piles * 8; ++at)
            sample.push_back(place_of(ids[ids.size() * at / (piles * 8)]));
        std::sort(sample.begin(), sample.end());
        for (size_t pile = 1; pile < piles; ++pile) borders[pile] = sample[pile * 8];
        // Where a whole pile has one count, its sort can start with the spelling.
        std::array<bool, most_piles> spelling_decides{};
        for (size_t pile = 0; pile < piles; ++pile)
            spelling_decides[pile] =
                counts_.size == 0 || (pile + 1 < piles && borders[pile].count == borders[pile + 1].count);

        Buffer<uint8_t> pile_of(ids.size());
        std::vector<std::array<size_t, most_piles>> starts(ids.size() / block + 1);
        crew_.blocks(ids.size(), block, [&](size_t begin, size_t end) {
            std::array<size_t, most_piles> sizes{};
            for (size_t at = begin; at < end; ++at) {
                const Place place = place_of(ids[at]);
                size_t pile = 0;
                for (size_t step = piles / 2; step > 0; step /= 2)
                    pile += step & (size_t(place < borders[pile + step]) - 1);
                pile_of[at] = uint8_t(pile);
            }
            for (size_t at = begin; at < end; ++at) ++sizes[pile_of[at]];
            starts[begin / block] = sizes;
        });
        std::vector<Group> groups;
        for (size_t pile = 0, total = 0; pile < piles; ++pile) {
            const size_t first = total;
            for (auto& sizes : starts) total += std::exchange(sizes[pile], total);
            groups.push_back({first, total - first, spelling_decides[pile] ? size_t{7} : 0});
        }
        crew_.blocks(ids.size(), block, [&](size_t begin, size_t end) {
            auto next = starts[begin / block];
            for (size_t at = begin; at < end; ++at) {
                const Place place = place_of(ids[at]);
                items_[next[pile_of[at]]++] = {spelling_decides[pile_of[at]] ? place.digits : place.count, ids[at]};
            }
        });
        return groups;
    }

    // Seven bytes from `depth` on, then how many of them exist, which tells NUL from the end.
    uint64_t digits(uint32_t id, size_t depth) const {
        const std::string_view token = table_.token(id);
        const size_t size = std::min<size_t>(token.size() - std::min(depth, token.size()), 7);
        uint64_t bytes = 0;
        if (size > 0) {
            // Every token has 16 readable bytes, and a longer one is read backwards from its end.
            const size_t from = std::min(depth, std::max<size_t>(token.size(), 16) - 8);
            bytes = load<uint64_t>(token.data() + from) >> (depth - from) * 8 & ((uint64_t{1} << size * 8) - 1);
        }
        return swap_bytes(bytes) | size;
    }

    // Orders a group by its digits, as far as one step can, and adds the groups that are left to `rest`.
    void refine(Group group, std::vector<Group>& rest, Buffer<Item>& spare) {
        if (group.size < 2) return;
        if (group.size > 4096) crew_.poll();
        const std::span items(items_.data() + group.first, group.size);
        uint64_t differing = 0;
        for (const Item& item : items) differing |= item.digits ^ items[0].digits;
        if (differing == 0) {
            if (group.depth > table_.token(items[0].id).size()) return;  // one token, listed many times
            for (const Item& item : items.first(std::min<size_t>(items.size(), 16))) table_.fetch(item.id);
            for (Item& item : items) item.digits = digits(item.id, group.depth);
            return rest.push_back({group.first, group.size, group.depth + 7});
        }
        spare.reserve(group.size);
        const auto left = [&](size_t begin, size_t size) { rest.push_back({group.first + begin, size, group.depth}); };
        group.size <= 20 ? place_by_rank(items, spare.data(), left)
                         : place_by_byte(items, differing, spare.data(), left);
        std::copy_n(spare.data(), group.size, items.data());
    }

    // Counting the smaller ones leaves no branch to guess.
    void place_by_rank(std::span<const Item> items, Item* placed, auto left) const {
        uint8_t ties[32] = {};
        for (const Item& item : items) {
            size_t smaller = 0;
            for (const Item& other : items) smaller += other.digits < item.digits;
            placed[smaller + ties[smaller]++] = item;
        }
        const auto is_tied = [&](size_t at) { return ties[at] > 1; };
        for_each_where(items.size(), is_tied, [&](size_t at) {
            table_.fetch(placed[at].id);
            table_.fetch(placed[at + 1].id);
            left(at, ties[at]);
        });
    }

    static void place_by_byte(std::span<const Item> items, uint64_t differing, Item* placed, auto left) {
        const int bits = items.size() < 200 ? 6 : 8, shift = std::max(int(std::bit_width(differing)) - bits, 0);
        const size_t values = size_t{1} << bits;
        uint32_t sizes[256], starts[256];
        std::fill_n(sizes, values, 0);
        for (const Item& item : items) ++sizes[item.digits >> shift & (values - 1)];
        std::exclusive_scan(sizes, sizes + values, starts, uint32_t{0});
        for_each_where(
            values, [&](size_t digit) { return sizes[digit] > 1; },
            [&](size_t digit) { left(starts[digit], sizes[digit]); });
        for (const Item& item : items) placed[starts[item.digits >> shift & (values - 1)]++] = item;
    }

    const TokenTable& table_;
    Strided<int64_t> counts_;
    Buffer<Item> items_;
    Crew& crew_;
};

}  // namespace lexarray
