// The optional step from a word to its pieces. Words come from a cache, and each one that it lacks is split once.
#pragma once

#include "words/interning.hpp"
#include "words/scanned_rows.hpp"
#include "words/splitter.hpp"
#include "words/word_cache.hpp"

namespace lexarray {

// While the threads scan, a known word's ids are written at once. A new word is interned, and leaves a placeholder.
// The new words are then split together, which suits BPE's interleaved merges and a splitter in Python alike.
class CachedSplitter final : public IdSink {
public:
    // What stands for a word's pieces: the splitter's own ids, a mapper's ids, or their text, four bytes to an id.
    enum class Output : uint8_t { own_ids, mapped_ids, text };

    CachedSplitter(Splitter& splitter, WordCache& cache, Output output, IdMapper& mapper)
        : splitter_(splitter), cache_(cache), output_(output), mapper_(mapper) {}

    void open(const ThreadPool& pool) override {
        table_ = cache_.table();
        new_words_.open(pool);
        workers_.reserve_for(pool);
    }

    void append_ids(const uint8_t* bytes, std::span<const Span> words, ScanOutput& output, std::span<int64_t> ends,
                    size_t index) override {
        Worker& worker = workers_.of(index);
        const size_t before = output.ids.size();
        worker.starts.resize(words.size() + 1);
        worker.missed.clear();
        const auto on_miss = [&](size_t at) {
            worker.missed.push_back(words[at]);
            output.placeholders.push_back(worker.starts[at]);
        };
        if (table_) {
            table_->append_ids(bytes, words, output.ids, worker.starts.data(), on_miss);
        } else {
            output.ids.resize(before + words.size());
            std::iota(worker.starts.begin(), worker.starts.end(), before);
            for (size_t at = 0; at < words.size(); ++at) on_miss(at);
        }
        worker.starts.back() = output.ids.size();
        for (int64_t& end : ends) end = int64_t(worker.starts[size_t(end) - before]);
        const size_t misses = worker.missed.size();
        if (misses == 0) return;
        worker.word_ids.resize(misses);
        new_words_.map_ids(bytes, worker.missed.view(), worker.word_ids.data(), index);
        const size_t* positions = output.placeholders.end() - misses;
        for (size_t at = 0; at < misses; ++at) output.ids[positions[at]] = worker.word_ids[at];
    }

    // Call this after the scan of `rows`.
    void close(ScannedRows& rows, ThreadPool& pool) {
        table_.reset();
        if (!new_words_.is_used()) return;
        new_words_.close();
        if (new_words_.has_moved_ids())
            rows.translate_placeholders(pool, [&](uint32_t id) { return new_words_.final_id(id); });
    }

    // The new words go through these three steps. Only `split_queued` may run during the scan of the next batch.
    void queue_new_words() {
        for (; queued_words_ < new_words_.width(); ++queued_words_)
            queued_.append(new_words_.table().token(queued_words_)).push_back(char(gap_byte));
    }

    void split_queued(ThreadPool& pool) {
        if (queued_.empty()) return;
        output_ == Output::own_ids ? splitter_.map_ids(queued_, pieces_.values, counts_, pool)
                                   : splitter_.split(queued_, text_, counts_, pool);
        queued_.clear();
    }

    void store_pieces(ThreadPool& pool) {
        const size_t first = pieces().rows();
        if (first == queued_words_) return;
        reject_if(first + counts_.size() != queued_words_, "the pieces do not match their words");
        if (output_ != Output::own_ids) find_spans();
        if (output_ == Output::mapped_ids) map_pieces(pool);
        if (output_ == Output::text) pack_pieces();
        for (const uint32_t count : counts_) pieces_.offsets.push_back(pieces_.offsets.back() + count);
        counts_.clear();
        text_.clear();
        const auto word_of = [&](size_t row) { return new_words_.table().token(first + row); };
        cache_.add(pieces().slice(first, queued_words_), word_of, pool);
    }

    // Has a row for each placeholder's value.
    Ragged pieces() const { return pieces_.view(); }

    // Whether the new words should be cleared before the next batch, to bound their memory.
    bool is_full() const {
        return std::max(new_words_.width(), new_words_.long_bytes() / 64) >=
               std::min<size_t>(cache_.max_words(), 1 << 17);
    }

    // Forgets the new words, once no rows have placeholders for them.
    void clear() {
        if (std::exchange(queued_words_, 0) == 0) return;
        new_words_.clear();
        pieces_.clear();
    }

    // Appends the packed tokens that Output::text stands for.
    static void append_text(std::span<const uint32_t> ids, Buffer<uint8_t>& text) {
        uint8_t* out = text.make_room(ids.size() * 4);
        for (const uint32_t id : ids) {
            std::memcpy(out, &id, 4);
            out += 4 - std::countl_zero(id ^ fillers) / 8;
        }
        text.set_end(out);
    }

private:
    static constexpr uint32_t fillers = 0xFDFDFDFD;  // follow a word's text in its last id; never part of UTF-8

    struct Worker {
        Buffer<size_t> starts;
        Buffer<Span> missed;
        Buffer<uint32_t> word_ids;
    };

    void find_spans() {
        reject_if(text_.size() > Text::max_size * 4, "the pieces of one batch's words are too long");
        spans_.clear();
        const size_t end = append_packed_spans(text_.data(), 0, text_.size(), spans_);
        reject_if(std::accumulate(counts_.begin(), counts_.end(), size_t{0}) != spans_.size() || end != text_.size(),
                  "the pieces do not match their words");
        text_.make_room(16);
    }

    void map_pieces(ThreadPool& pool) {
        Buffer<uint32_t> provisional(spans_.size());
        constexpr size_t block = 4096;
        mapper_.open(pool);
        pool.for_each((spans_.size() + block - 1) / block, [&](size_t at, size_t worker) {
            const auto spans = spans_.view().subspan(at * block, std::min(block, spans_.size() - at * block));
            mapper_.map_ids(text_.data(), spans, &provisional[at * block], worker);
        });
        mapper_.close();
        pieces_.values.resize(pieces_.values.size() + spans_.size());
        mapper_.copy_final(provisional.view(), pieces_.values.end() - spans_.size());
    }

    // Also changes each word's count from its number of pieces to its number of ids.
    void pack_pieces() {
        size_t pieces = 0, begin = 0;
        for (uint32_t& count : counts_) {
            const size_t size = count ? spans_[(pieces += count) - 1].end + 1 - begin : 0;
            count = uint32_t((size + 3) / 4);
            if (count == 0) continue;
            pieces_.values.resize(pieces_.values.size() + count);
            pieces_.values.back() = fillers;
            std::memcpy(pieces_.values.end() - count, &text_[std::exchange(begin, begin + size)], size);
        }
    }

    Splitter& splitter_;
    WordCache& cache_;
    Output output_;
    IdMapper& mapper_;
    std::shared_ptr<WordTable> table_;  // during a scan
    PerWorker<Worker> workers_;

    InterningMapper new_words_;
    size_t queued_words_ = 0;  // including those already split
    std::string queued_;       // packed
    Buffer<uint8_t> text_;     // of the queued words' pieces, packed
    Buffer<Span> spans_;       // of each piece in `text_`
    Buffer<uint32_t> counts_;  // for each queued word
    IdRows pieces_;
};

}  // namespace lexarray
