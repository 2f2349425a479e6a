// Sorts tokens by descending count, then by their bytes.
#pragma once

#include "base/indexing.hpp"
#include "words/token_table.hpp"

namespace lexarray {

// A sample sort: threads partition the tokens into buckets by sampled pivots. Each bucket then gets an MSD radix sort
// over the count and then the token. That handles seven bytes at a time, so that most moves are of small records and
// never touch the table.
class TokenSorter {
public:
    // `counts` has one entry for each token of the table. If it is empty, the tokens are sorted by their bytes alone.
    static Buffer<uint32_t> of(const TokenTable& table, std::span<const uint32_t> ids, StridedView<int64_t> counts,
                               ThreadPool& pool) {
        TokenSorter sorter(table, counts, ids.size(), pool);
        const std::vector<Group> buckets = sorter.partition(ids);
        Buffer<uint32_t> order(ids.size());
        PerWorker<Buffer<Item>> spares(pool.size());
        pool.for_each(buckets.size(), [&](size_t bucket, size_t worker) {
            for (std::vector<Group> pending{buckets[bucket]}; !pending.empty();) {
                const Group group = pending.back();
                pending.pop_back();
                sorter.refine(group, pending, spares.of(worker));
            }
            for (size_t at = buckets[bucket].first, end = at + buckets[bucket].size; at < end; ++at)
                order[at] = sorter.items_[at].id;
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

    // A token's count and first bytes, which are enough to choose its bucket.
    struct SortKey {
        uint64_t count, digits;
        bool operator<(const SortKey& other) const {
            return (count < other.count) | ((count == other.count) & (digits < other.digits));
        }
    };
    static constexpr size_t max_buckets = 64, block = 1 << 14;

    TokenSorter(const TokenTable& table, StridedView<int64_t> counts, size_t size, ThreadPool& pool)
        : table_(table), counts_(counts), items_(size), pool_(pool) {}

    SortKey key_of(uint32_t id) const { return {counts_.size ? ~uint64_t(counts_[id]) : 0, digits(id, 0)}; }

    std::vector<Group> partition(std::span<const uint32_t> ids) {
        const size_t buckets = std::bit_floor(std::clamp<size_t>(ids.size() / 4096, 1, max_buckets));
        std::vector<SortKey> sample, pivots(buckets);  // bucket i starts at pivot i
        for (size_t at = 0; buckets > 1 && at < buckets * 8; ++at)
            sample.push_back(key_of(ids[ids.size() * at / (buckets * 8)]));
        std::sort(sample.begin(), sample.end());
        for (size_t bucket = 1; bucket < buckets; ++bucket) pivots[bucket] = sample[bucket * 8];
        // If all of a bucket has one count, its sort can start with the bytes.
        std::array<bool, max_buckets> bytes_decide{};
        for (size_t bucket = 0; bucket < buckets; ++bucket)
            bytes_decide[bucket] =
                counts_.size == 0 || (bucket + 1 < buckets && pivots[bucket].count == pivots[bucket + 1].count);

        Buffer<uint8_t> bucket_of(ids.size());
        std::vector<std::array<size_t, max_buckets>> starts(ids.size() / block + 1);
        pool_.blocks(ids.size(), block, [&](size_t begin, size_t end) {
            std::array<size_t, max_buckets> sizes{};
            for (size_t at = begin; at < end; ++at) {
                const SortKey key = key_of(ids[at]);
                size_t bucket = 0;
                for (size_t step = buckets / 2; step > 0; step /= 2)
                    bucket += step & (size_t(key < pivots[bucket + step]) - 1);
                bucket_of[at] = uint8_t(bucket);
            }
            for (size_t at = begin; at < end; ++at) ++sizes[bucket_of[at]];
            starts[begin / block] = sizes;
        });
        std::vector<Group> groups;
        for (size_t bucket = 0, total = 0; bucket < buckets; ++bucket) {
            const size_t first = total;
            for (auto& sizes : starts) total += std::exchange(sizes[bucket], total);
            groups.push_back({first, total - first, bytes_decide[bucket] ? size_t{7} : 0});
        }
        pool_.blocks(ids.size(), block, [&](size_t begin, size_t end) {
            auto next = starts[begin / block];
            for (size_t at = begin; at < end; ++at) {
                const SortKey key = key_of(ids[at]);
                items_[next[bucket_of[at]]++] = {bytes_decide[bucket_of[at]] ? key.digits : key.count, ids[at]};
            }
        });
        return groups;
    }

    // Packs seven bytes from `depth` on, and then how many of them exist, to distinguish NUL from the token's end.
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

    // Does one step of sorting a group by its digits, and adds the subgroups that are still unsorted to `rest`.
    void refine(Group group, std::vector<Group>& rest, Buffer<Item>& spare) {
        if (group.size < 2) return;
        if (group.size > 4096) pool_.poll();
        const std::span items(items_.data() + group.first, group.size);
        uint64_t differing = 0;
        for (const Item& item : items) differing |= item.digits ^ items[0].digits;
        if (differing == 0) {
            if (group.depth > table_.token(items[0].id).size()) return;  // one token, listed many times
            for (const Item& item : items.first(std::min<size_t>(items.size(), 16))) table_.prefetch_entry(item.id);
            for (Item& item : items) item.digits = digits(item.id, group.depth);
            return rest.push_back({group.first, group.size, group.depth + 7});
        }
        spare.reserve(group.size);
        const auto add_group = [&](size_t begin, size_t size) {
            rest.push_back({group.first + begin, size, group.depth});
        };
        group.size <= 20 ? sort_by_rank(items, spare.data(), add_group)
                         : sort_by_byte(items, differing, spare.data(), add_group);
        std::copy_n(spare.data(), group.size, items.data());
    }

    // Places each item by counting the smaller ones, which needs no branch.
    void sort_by_rank(std::span<const Item> items, Item* placed, auto add_group) const {
        uint8_t ties[32] = {};
        for (const Item& item : items) {
            size_t smaller = 0;
            for (const Item& other : items) smaller += other.digits < item.digits;
            placed[smaller + ties[smaller]++] = item;
        }
        const auto is_tied = [&](size_t at) { return ties[at] > 1; };
        for_each_where(items.size(), is_tied, [&](size_t at) {
            table_.prefetch_entry(placed[at].id);
            table_.prefetch_entry(placed[at + 1].id);
            add_group(at, ties[at]);
        });
    }

    static void sort_by_byte(std::span<const Item> items, uint64_t differing, Item* placed, auto add_group) {
        const int bits = items.size() < 200 ? 6 : 8, shift = std::max(int(std::bit_width(differing)) - bits, 0);
        const size_t values = size_t{1} << bits;
        uint32_t sizes[256], starts[256];
        std::fill_n(sizes, values, 0);
        for (const Item& item : items) ++sizes[item.digits >> shift & (values - 1)];
        std::exclusive_scan(sizes, sizes + values, starts, uint32_t{0});
        for_each_where(
            values, [&](size_t digit) { return sizes[digit] > 1; },
            [&](size_t digit) { add_group(starts[digit], sizes[digit]); });
        for (const Item& item : items) placed[starts[item.digits >> shift & (values - 1)]++] = item;
    }

    const TokenTable& table_;
    StridedView<int64_t> counts_;
    Buffer<Item> items_;
    ThreadPool& pool_;
};

}  // namespace lexarray
