// The ids of each word's pieces, laid out so that a word takes one look-up and one copy.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

class WordIds {
public:
    size_t size() const { return only_ids_.size() + records_.size(); }

    // Adds the next words, which have `counts` of the `ids` each.
    void add(std::span<const uint32_t> ids, std::span<const uint32_t> counts) {
        size_t total = 0;
        for (const uint32_t count : counts) total += count;
        if (total != ids.size()) throw std::invalid_argument("the pieces do not fit their words");
        if (records_.size() == 0 && std::ranges::all_of(counts, [](uint32_t count) { return count == 1; }))
            return only_ids_.append(ids.data(), ids.size());
        for (const uint32_t id : std::exchange(only_ids_, {})) records_.push_back({{id}, 1});
        for (const uint32_t count : counts) {
            Record record{{}, count};
            if (count <= inline_ids) {
                for (uint32_t at = 0; at < count; ++at) record.ids[at] = ids[at];
            } else {
                const uint64_t place = long_ids_.size();
                std::memcpy(record.ids, &place, sizeof place);
                long_ids_.append(ids.data(), count);
            }
            records_.push_back(record);
            ids = ids.subspan(count);
        }
        long_ids_.spare(usual_ids);
    }

    // Appends one row's. It looks ahead into the next, since many rows are short.
    void append(const Ragged& rows, size_t row, Buffer<uint32_t>& to) const {
        const std::span<const uint32_t> words = rows.row(row), onwards = rows.values.subspan(size_t(rows.offsets[row]));
        uint32_t* __restrict out = to.spare(words.size() * (inline_ids + 1));
        if (records_.size() == 0) {
            for (const uint32_t word : words) *out++ = only_ids_[word];
            return to.set_end(out);
        }
        const Record* records = records_.data();
        for (size_t at = 0; at < words.size(); ++at) {
            prefetch(records + onwards[std::min(at + 48, onwards.size() - 1)]);
            const Record& record = records[words[at]];
            if (record.count <= inline_ids) {
                std::memcpy(out, &record, sizeof record);
            } else {
                to.set_end(out);
                out = to.spare(record.count + usual_ids + (words.size() - at) * (inline_ids + 1));
                const uint32_t* ids = long_ids_.data() + load<uint64_t>(record.ids);
                record.count <= usual_ids ? std::memcpy(out, ids, usual_ids * 4)
                                          : std::memcpy(out, ids, record.count * size_t{4});
            }
            out += record.count;
        }
        to.set_end(out);
    }

    // The rows with each word replaced by its pieces.
    IdRows expanded(const Ragged& words, Crew& crew) const {
        require_below(words.values, size());
        IdRows rows;
        PerWorker<Buffer<uint32_t>> made;
        made.fit(crew);
        const std::vector<size_t> cuts = words.cuts(1 << 14);
        Staging staging(cuts, rows.offsets);
        rows.values.resize(staging.make(crew, [&](size_t first, size_t last, size_t worker, int64_t* ends) {
            Buffer<uint32_t>& ids = made.of(worker);
            const size_t begin = ids.size();
            for (size_t row = first; row < last; ++row) {
                append(words, row, ids);
                *ends++ = int64_t(ids.size());
            }
            return begin;
        }));
        staging.join(crew, [&](size_t worker, size_t begin, size_t size, size_t place) {
            std::copy_n(made.of(worker).data() + begin, size, rows.values.data() + place);
        });
        return rows;
    }

private:
    static constexpr uint32_t inline_ids = 3, usual_ids = 16;
    // A word with more ids has their place in `long_ids_` instead.
    struct Record {
        uint32_t ids[inline_ids], count;
    };

    Buffer<uint32_t> only_ids_;  // instead of records, while each word has one piece
    Buffer<Record> records_;
    Buffer<uint32_t> long_ids_;
};

}  // namespace lexarray
