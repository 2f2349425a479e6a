// Tokens with their spans, packed into 32 bits each, so that a word cache stores them as it stores ids.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

// A record's position is relative to the end of the token before it, so a word has the same records wherever it occurs.
// From its lowest bit, a record has the id, the token's size, the distance to its start, and whether it starts a word.
// What does not fit takes five items: a mark, the id, the distance, the size and the number of words started.
namespace span_record {
constexpr unsigned id_bits = 20, size_bits = 7, distance_bits = 4;
constexpr uint32_t id_mask = (1 << id_bits) - 1, size_mask = (1 << size_bits) - 1;
constexpr uint32_t distance_mask = (1 << distance_bits) - 1;
// The distance is negative if tokens share a character. With its bias, no other item equals a mark.
constexpr uint32_t distance_bias = 2, long_distance_bias = 1 << 30;
constexpr uint32_t long_token = UINT32_MAX, no_token = UINT32_MAX - 1, long_size = 5;
}  // namespace span_record

// Writes the records of one word or chunk. Positions count characters from its start.
class SpanWriter {
public:
    explicit SpanWriter(Buffer<uint32_t>& records) : records_(records) {}

    void start_word() { ++words_; }

    void add(uint32_t id, uint32_t begin, uint32_t end) {
        using namespace span_record;
        const uint32_t distance = begin - position_ + distance_bias, size = end - begin;
        if (id >= id_mask - 1 || size > size_mask || distance > distance_mask || words_ > 1)
            return add_long(long_token, id, begin, end);
        records_.push_back(id | size << id_bits | distance << (id_bits + size_bits) | std::exchange(words_, 0) << 31);
        position_ = end;
    }

    // Moves past what follows the last token, and starts the next chunk.
    void finish(uint32_t size) {
        if (position_ != size || words_ > 0) add_long(span_record::no_token, 0, size, size);
        position_ = 0;
    }

private:
    void add_long(uint32_t mark, uint32_t id, uint32_t begin, uint32_t end) {
        const uint32_t distance = begin - std::exchange(position_, end) + span_record::long_distance_bias;
        for (const uint32_t item : {mark, id, distance, end - begin, std::exchange(words_, 0)})
            records_.push_back(item);
    }

    Buffer<uint32_t>& records_;
    uint32_t position_ = 0, words_ = 0;
};

// Unpacks rows of records into ids, spans and word ids, with start and end tokens around each row.
class SpanRows final : public Collector {
public:
    SpanRows(std::vector<uint32_t> start, std::vector<uint32_t> end) : start_(std::move(start)), end_(std::move(end)) {}

    void add(const Ragged& records, size_t, ThreadPool& pool) override {
        const std::vector<size_t> starts = records.chunk_starts(1 << 14);
        const size_t first_row = ids.view().rows();
        ids.offsets.resize(first_row + records.rows() + 1);
        word_counts.resize(first_row + records.rows());
        int64_t* const offsets = ids.offsets.data() + first_row;
        const auto for_each_row = [&](auto work) {
            pool.for_each(starts.size() - 1, [&](size_t at, size_t) {
                for (size_t row = starts[at]; row < starts[at + 1]; ++row) work(row);
            });
        };
        for_each_row(
            [&](size_t row) { offsets[row + 1] = int64_t(start_.size() + count(records.row(row)) + end_.size()); });
        std::partial_sum(offsets, ids.offsets.end(), offsets);
        ids.values.resize(size_t(ids.offsets.back()));
        word_ids.resize(ids.values.size());
        spans.resize(2 * ids.values.size());
        for_each_row(
            [&](size_t row) { word_counts[first_row + row] = unpack(records.row(row), size_t(offsets[row])); });
    }

    IdRows ids;
    Buffer<uint32_t> spans, word_ids, word_counts;

private:
    static size_t count(std::span<const uint32_t> records) {
        using namespace span_record;
        uint32_t others = 0;
        for (const uint32_t item : records) others += (item >= no_token) * (long_size - 1) + (item == no_token);
        return records.size() - others;
    }

    // Returns the number of words.
    uint32_t unpack(std::span<const uint32_t> records, size_t first) {
        using namespace span_record;
        uint32_t *__restrict id = ids.values.data() + first, *__restrict word = word_ids.data() + first,
                             *__restrict span = spans.data() + 2 * first;
        const auto write = [&](uint32_t token, uint32_t begin, uint32_t end, uint32_t word_id) {
            *id++ = token, *word++ = word_id, *span++ = begin, *span++ = end;
        };
        for (const uint32_t token : start_) write(token, 0, 0, no_id);
        uint32_t position = 0, word_id = no_id;
        for (const uint32_t *at = records.data(), *end = at + records.size(); at < end;)
            if (const uint32_t record = *at; record < no_token) [[likely]] {
                const uint32_t begin = position + ((record >> (id_bits + size_bits) & distance_mask) - distance_bias);
                position = begin + (record >> id_bits & size_mask);
                write(record & id_mask, begin, position, word_id += record >> 31);
                ++at;
            } else {
                const uint32_t begin = position + at[2] - long_distance_bias;
                position = begin + at[3];
                word_id += at[4];
                if (record == long_token) write(at[1], begin, position, word_id);
                at += long_size;
            }
        for (const uint32_t token : end_) write(token, 0, 0, no_id);
        return word_id + 1;
    }

    std::vector<uint32_t> start_, end_;
};

}  // namespace lexarray
