// Caches for the optional steps from a word to its pieces, so that each distinct word is split only once.
#pragma once

#include "words/interning.hpp"
#include "words/splitter.hpp"

namespace lexarray {

// The ids of each word's pieces, laid out so that a word takes one lookup and one copy.
class WordIds {
public:
    size_t size() const { return only_ids_.size() + records_.size(); }

    // Adds the next words. The i-th of them takes the next counts[i] of the `ids`.
    void add(std::span<const uint32_t> ids, std::span<const uint32_t> counts) {
        const size_t total = std::accumulate(counts.begin(), counts.end(), size_t{0});
        reject_if(total != ids.size(), "the pieces do not match their words");
        if (records_.size() == 0 && std::ranges::all_of(counts, [](uint32_t count) { return count == 1; }))
            return only_ids_.append(ids.data(), ids.size());
        for (const uint32_t id : std::exchange(only_ids_, {})) records_.push_back({{id}, 1});
        for (const uint32_t count : counts) {
            Record record{{}, count};
            if (count <= inline_ids) {
                for (uint32_t at = 0; at < count; ++at) record.ids[at] = ids[at];
            } else {
                const uint64_t position = long_ids_.size();
                std::memcpy(record.ids, &position, sizeof position);
                long_ids_.append(ids.data(), count);
            }
            records_.push_back(record);
            ids = ids.subspan(count);
        }
        long_ids_.make_room(fixed_copy_ids);
    }

    // Appends the pieces of one row's words. It prefetches into the next row, since many rows are short.
    void append(const Ragged& rows, size_t row, Buffer<uint32_t>& to) const {
        const std::span<const uint32_t> words = rows.row(row), onwards = rows.values.subspan(size_t(rows.offsets[row]));
        uint32_t* __restrict out = to.make_room(words.size() * (inline_ids + 1));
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
                out = to.make_room(record.count + fixed_copy_ids + (words.size() - at) * (inline_ids + 1));
                const uint32_t* ids = long_ids_.data() + load<uint64_t>(record.ids);
                record.count <= fixed_copy_ids ? std::memcpy(out, ids, fixed_copy_ids * 4)
                                               : std::memcpy(out, ids, record.count * size_t{4});
            }
            out += record.count;
        }
        to.set_end(out);
    }

    // Appends rows `first` to `last`, and writes the size of `to` after each to `ends`.
    void append_rows(const Ragged& rows, size_t first, size_t last, Buffer<uint32_t>& to, int64_t* ends) const {
        for (size_t row = first; row < last; ++row) {
            append(rows, row, to);
            *ends++ = int64_t(to.size());
        }
    }

    // Returns the rows with each word replaced by its pieces. Word i has counts[i] of the `pieces`.
    static IdRows expand(const Ragged& words, std::span<const uint32_t> pieces, std::span<const uint32_t> counts,
                         ThreadPool& pool) {
        WordIds table;
        table.add(pieces, counts);
        require_below(words.values, table.size());
        IdRows rows;
        PerWorker<Buffer<uint32_t>> made(pool.size());
        const std::vector<size_t> starts = words.chunk_starts(1 << 14);
        ChunkedRows chunked(starts, rows.offsets);
        rows.values.resize(chunked.make(pool, [&](size_t first, size_t last, size_t worker, int64_t* ends) {
            const size_t begin = made.of(worker).size();
            table.append_rows(words, first, last, made.of(worker), ends);
            return begin;
        }));
        chunked.join(pool, [&](size_t worker, size_t begin, size_t size, size_t position) {
            std::copy_n(made.of(worker).data() + begin, size, rows.values.data() + position);
        });
        return rows;
    }

private:
    static constexpr uint32_t inline_ids = 3, fixed_copy_ids = 16;
    // If `count` exceeds `inline_ids`, `ids` stores an offset into `long_ids_` instead.
    struct Record {
        uint32_t ids[inline_ids], count;
    };

    Buffer<uint32_t> only_ids_;  // instead of records, while each word has one piece
    Buffer<Record> records_;
    Buffer<uint32_t> long_ids_;
};

// Interns words, and remembers the ids of each word's pieces.
class WordCache {
public:
    // Assigns the word ids that index everything else here.
    InterningMapper& words() { return words_; }
    const WordIds& ids() const { return ids_; }

    // Whether it has `max_words` words, or its long words take 64 times that many bytes.
    bool is_full(size_t max_words) const { return std::max(words_.width(), words_.long_bytes() / 64) >= max_words; }

    // Copies the words that have not been split yet, so that more can be interned while they are split.
    void queue_new_words() {
        for (; queued_count_ < words_.width(); ++queued_count_)
            queued_.append(words_.table().token(queued_count_)).push_back(char(gap_byte));
    }

protected:
    InterningMapper words_;
    std::string queued_;
    size_t queued_count_ = 0;  // words queued so far, including those already split
    WordIds ids_;
};

// For a subword model, which gives its pieces' ids itself.
class SubwordCache : public WordCache {
public:
    void encode_new_words(Splitter& model, ThreadPool& pool) {
        queue_new_words();
        Buffer<uint32_t> counts, ids;
        model.map_ids(queued_, ids, counts, pool);
        ids_.add(ids.view(), counts.view());
        queued_.clear();
    }
};

// For pieces that come as text, such as stems and morphemes.
class PieceCache : public WordCache {
public:
    void split_queued_words(Splitter& splitter, ThreadPool& pool) {
        if (queued_.empty()) return;
        Buffer<uint32_t> counts;
        const size_t first = bytes_.size();
        splitter.split(queued_, bytes_, counts, pool);
        queued_.clear();
        reject_if(bytes_.size() > Text::max_size * 4, "the pieces of one batch's words are too long");
        const size_t end = append_packed_spans(bytes_.data(), first, bytes_.size(), spans_);
        bytes_.make_room(16);
        for (const uint32_t count : counts) firsts_.push_back(firsts_.back() + count);
        reject_if(firsts_.size() != queued_count_ + 1 || firsts_.back() != spans_.size() || end != bytes_.size(),
                  "the pieces do not match their words");
    }

    // Maps the new pieces to ids.
    void map_ids(IdMapper& mapper, const ThreadPool& pool) {
        const size_t first = firsts_[ids_.size()], count = spans_.size() - first;
        Buffer<uint32_t> provisional(count), ids(count), counts;
        mapper.open(pool);
        mapper.map_ids(bytes_.data(), spans_.view().subspan(first), provisional.data(), 0);
        mapper.close();
        mapper.copy_final(provisional.view(), ids.data());
        for (size_t word = ids_.size(); word + 1 < firsts_.size(); ++word)
            counts.push_back(uint32_t(firsts_[word + 1] - firsts_[word]));
        ids_.add(ids.view(), counts.view());
    }

    // Appends the words' pieces as packed tokens, from which n-grams can be formed.
    void append_text(std::span<const uint32_t> words, Buffer<uint8_t>& to) const {
        for (const uint32_t word : words) {
            if (firsts_[word] == firsts_[word + 1]) continue;
            const size_t begin = spans_[firsts_[word]].begin, size = spans_[firsts_[word + 1] - 1].end + 1 - begin;
            uint8_t* out = to.make_room(size + 16);
            size <= 16 ? std::memcpy(out, &bytes_[begin], 16) : std::memcpy(out, &bytes_[begin], size);
            to.set_end(out + size);
        }
    }

private:
    Buffer<uint8_t> bytes_;        // of all the pieces
    Buffer<Span> spans_;           // of each piece
    Buffer<size_t> firsts_{1, 0};  // word i has spans_[firsts_[i] ... firsts_[i + 1])
};

}  // namespace lexarray
