// The optional step from a word to its pieces. Words come from a cache, and each one that it lacks is split once.
#pragma once

#include "words/context.hpp"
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

    // Call this after the scan of `rows`. It splits their new words, and caches them.
    void close(ScannedRows& rows, ThreadPool& pool) {
        table_.reset();
        pieces_.clear();
        if (!new_words_.is_used()) return;
        new_words_.close();
        if (new_words_.has_moved_ids())
            rows.translate_placeholders(pool, [&](uint32_t id) { return new_words_.final_id(id); });
        const auto word_of = [&](size_t id) { return new_words_.table().token(id); };
        split(new_words_.table().packed(pool), pool);
        reject_if(pieces().rows() != new_words_.width(), "the pieces do not match their words");
        cache_.add(pieces(), word_of, pool);
        new_words_.clear();
    }

    // After `close`, it has a row for each placeholder's value.
    Ragged pieces() const { return pieces_.view(); }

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

    void split(const Buffer<char>& packed, ThreadPool& pool) {
        const std::string_view words(packed.data(), packed.size());
        counts_.clear();
        if (output_ == Output::own_ids) {
            splitter_.map_ids(words, pieces_.values, counts_, pool);
        } else {
            text_.clear();
            splitter_.split(words, text_, counts_, pool);
            if (splitter_.uses_context()) separate_counts();
            find_spans();
            output_ == Output::mapped_ids ? map_pieces(pool) : pack_pieces();
        }
        for (const uint32_t count : counts_) pieces_.offsets.push_back(pieces_.offsets.back() + count);
        if (!splitter_.uses_context()) return;
        records_.clear();
        choices::make_records(choices_.view(), pieces_.view(), records_);
        std::swap(pieces_, records_);
    }

    // Leaves a count for each analysis in `counts_`, so that the next steps treat it as a word.
    void separate_counts() {
        std::swap(choices_, counts_);
        counts_.clear();
        choices::for_each_word(choices_.view(),
                               [&](auto, auto counts) { counts_.append(counts.data(), counts.size()); });
    }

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
        constexpr size_t block = 2048;
        mapper_.open(pool);
        pool.for_each((spans_.size() + block - 1) / block, [&](size_t at, size_t worker) {
            const auto spans = spans_.view().subspan(at * block, std::min(block, spans_.size() - at * block));
            mapper_.map_ids(text_.data(), spans, &provisional[at * block], worker);
        });
        mapper_.close();
        pieces_.values.resize(spans_.size());
        mapper_.copy_final(provisional.view(), pieces_.values.data());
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
    Buffer<uint8_t> text_;      // of the new words' pieces, packed
    Buffer<Span> spans_;        // of each piece in `text_`
    Buffer<uint32_t> counts_;   // for each new word
    Buffer<uint32_t> choices_;  // the splitter's counts, with their records
    IdRows pieces_, records_;
};

}  // namespace lexarray
