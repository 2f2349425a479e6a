// One pass over a corpus: texts in, ids out. While the pool scans a batch, its owner fetches the next.
#pragma once

#include "words/pieces.hpp"
#include "words/post_processor.hpp"
#include "words/scanner.hpp"

namespace lexarray {

// The steps are: scanner, splitter, n-grams, ids, post-processor. Ids come from an IdMapper or from a subword model.
class Pass {
public:
    struct Steps {
        const Scheme& scheme;
        Splitter* splitter;       // optional; it splits words into stems or morphemes
        bool splits_only_hangul;  // then a batch without Hangul skips the splitter
        IdMapper& mapper;
        Splitter* subwords;  // optional; it splits each token further, and gives the ids instead of `mapper`
        PostProcessor post_processor;
        Collector* collector;  // optional; it gets each batch's ids
        bool keeps_ids;        // whether `finish` returns the ids of all batches
        size_t max_cached_words;
    };

    explicit Pass(Steps steps) : steps_(std::move(steps)), scheme_(steps_.scheme) {}

    // Processes all batches of the source. A later call appends to the same result.
    void run(BatchSource& source, ThreadPool& pool) {
        workers_.reserve_for(pool);
        if (steps_.subwords && !subwords_) subwords_.emplace();
        fetch(source);
        while (next_) next_needs_splitter_ ? run_with_splitter(source, pool) : run_without_splitter(source, pool);
    }

    const Scheme& scheme() const { return scheme_; }

    IdRows finish() {
        workers_.clear();
        pieces_.reset();
        subwords_.reset();
        tokens_ = {};
        return std::exchange(kept_, {});
    }

private:
    using OwnerTask = std::function<void()>;
    // make(first row, last row, worker, ends) appends those rows to that worker's ids, and writes where each ends.
    using MakeRows = std::function<void(size_t, size_t, size_t, int64_t*)>;

    struct Worker {
        explicit Worker(const Scheme& scheme) : scanner(scheme) {}

        Scanner scanner;
        Buffer<uint32_t> ids;
        Buffer<uint8_t> piece_text;
    };

    // With a subword model, tokens are interned, and `emit` later replaces each by its subwords' ids.
    IdMapper& mapper() { return subwords_ ? subwords_->words() : steps_.mapper; }

    bool are_caches_full() const {
        const size_t limit = steps_.max_cached_words;
        return (pieces_ && pieces_->is_full(limit)) || (subwords_ && subwords_->is_full(limit));
    }

    // Both caches are cleared together, since the piece cache stores ids of the subword cache.
    void clear_caches_if_full() {
        if (!are_caches_full()) return;
        if (pieces_) pieces_.emplace();
        if (subwords_) subwords_.emplace();
    }

    void fetch(BatchSource& source) {
        next_ = source.next();
        next_needs_splitter_ =
            next_ && steps_.splitter && (!steps_.splits_only_hangul || std::ranges::any_of(next_->texts, has_hangul));
    }

    void run_without_splitter(BatchSource& source, ThreadPool& pool) {
        Batch& batch = *next_;
        emit(batch.chunk_starts, batch.boundaries, pool, scan_task(batch, source, Scanner::Part::all, mapper(), pool),
             [&] { fetch(source); });
        clear_caches_if_full();
    }

    // A batch's new words are split while the next batch is scanned, so its ids come one step late.
    void run_with_splitter(BatchSource& source, ThreadPool& pool) {
        if (!pieces_) pieces_.emplace();
        IdRows waiting, scanned;
        std::vector<size_t> boundaries;  // of the waiting rows
        const auto split = [&] {
            pieces_->split_queued_words(*steps_.splitter, pool);
            if (scheme_.longest == 1) pieces_->map_ids(mapper(), pool);
        };
        while (next_needs_splitter_) {
            Batch* const batch = next_;
            const auto scan_batch = scan_task(*batch, source, Scanner::Part::words, pieces_->words(), pool);
            make_rows(batch->chunk_starts, pieces_->words(), scanned, pool, scan_batch, [&] {
                split();
                fetch(source);
            });
            emit_pieces(waiting, boundaries, pool);
            std::swap(waiting, scanned);
            boundaries = batch->boundaries;
            pieces_->queue_new_words();
            if (steps_.splitter->is_threaded()) pieces_->split_queued_words(*steps_.splitter, pool);
            if (next_needs_splitter_ && !are_caches_full()) continue;
            split();
            emit_pieces(waiting, boundaries, pool);
            clear_caches_if_full();
        }
    }

    // Scans the texts. If one needs Python's help, prepares the rest of its chunk and resumes there.
    MakeRows scan_task(Batch& batch, BatchSource& source, Scanner::Part part, IdMapper& mapper, ThreadPool& pool) {
        return [&, part](size_t first, size_t last, size_t index, int64_t* ends) {
            Worker& worker = workers_.of(index, scheme_);
            const Scanner::Job job{part, pool, mapper, index, worker.ids};
            const std::span<const Text> texts(batch.texts.data() + first, last - first);
            if (const size_t done = worker.scanner.scan(texts, false, job, ends); done < texts.size()) {
                source.prepare(batch, first + done, last);
                worker.scanner.scan(texts.subspan(done), true, job, ends + done);
            }
        };
    }

    // Replaces each word by the ids that the cache has for it.
    MakeRows expand_task(Ragged words, const WordCache& cache) {
        return [this, words, &cache](size_t first, size_t last, size_t index, int64_t* ends) {
            cache.ids().append_rows(words, first, last, workers_.of(index, scheme_).ids, ends);
        };
    }

    // Emits the pieces of these rows of words, or their n-grams, and clears the rows.
    void emit_pieces(IdRows& rows, std::vector<size_t>& boundaries, ThreadPool& pool) {
        const Ragged words = rows.view();
        const auto form_ngrams = [&](size_t first, size_t last, size_t index, int64_t* ends) {
            Worker& worker = workers_.of(index, scheme_);
            std::vector<Text> texts;
            worker.piece_text.clear();
            for (size_t row = first; row < last; ++row) {
                const size_t begin = worker.piece_text.size();
                pieces_->append_text(words.row(row), worker.piece_text);
                texts.push_back({nullptr, worker.piece_text.size() - begin, Text::Form::tokens});
                reject_if(texts.back().size > Text::max_size * 4, "the pieces of one text are too long");
            }
            const uint8_t* start = worker.piece_text.data();
            for (Text& text : texts) text.data = std::exchange(start, start + text.size);
            worker.scanner.scan(texts, true, {Scanner::Part::ngrams, pool, mapper(), index, worker.ids}, ends);
        };
        if (scheme_.longest == 1)
            emit(words.chunk_starts(1 << 14), boundaries, pool, expand_task(words, *pieces_));
        else
            emit(words.chunk_starts(1 << 12), boundaries, pool, form_ngrams);
        rows.clear();
        boundaries.clear();
    }

    // Runs the remaining steps on the rows of token ids that `make` writes.
    void emit(std::vector<size_t> starts, std::span<const size_t> boundaries, ThreadPool& pool, MakeRows make,
              OwnerTask owner_task = {}) {
        if (subwords_) {
            tokens_.clear();
            make_rows(starts, subwords_->words(), tokens_, pool, make, std::exchange(owner_task, {}));
            subwords_->encode_new_words(*steps_.subwords, pool);
            starts = tokens_.view().chunk_starts(1 << 14);
            make = expand_task(tokens_.view(), *subwords_);
        }
        const auto post_process = [&](size_t first, size_t last, size_t index, int64_t* ends) {
            Buffer<uint32_t>& ids = workers_.of(index, scheme_).ids;
            const size_t begin = ids.size();
            make(first, last, index, ends);
            steps_.post_processor.apply(ids, begin, {ends, last - first}, first, boundaries);
        };
        const size_t first_row = kept_.view().rows();
        make_rows(starts, steps_.mapper, kept_, pool, post_process, owner_task);
        kept_.join(first_row, boundaries);
        const Ragged all = kept_.view();
        if (steps_.collector) steps_.collector->add(all.slice(first_row, all.rows()), steps_.mapper.width(), pool);
        if (!steps_.keeps_ids) kept_.clear();
    }

    // Runs `make` on each chunk of rows in parallel, and appends the rows to `to` in order.
    void make_rows(std::span<const size_t> starts, IdMapper& mapper, IdRows& to, ThreadPool& pool, const MakeRows& make,
                   const OwnerTask& owner_task) {
        for (Worker* worker : workers_.created()) worker->ids.clear();
        ChunkedRows chunked(starts, to.offsets);
        mapper.open(pool);
        const auto make_chunk = [&](size_t first, size_t last, size_t worker, int64_t* ends) {
            const size_t begin = workers_.of(worker, scheme_).ids.size();
            make(first, last, worker, ends);
            return begin;
        };
        to.values.resize(chunked.make(pool, make_chunk, owner_task));
        mapper.close();
        const auto copy = [&](size_t worker, size_t begin, size_t size, size_t position) {
            // The ids of a very long text are freed as they are copied, so that they are never in memory twice.
            constexpr size_t block = 1 << 24;
            uint32_t* const ids = workers_.of(worker, scheme_).ids.data() + begin;
            for (size_t done = 0; done < size; done += block) {
                const size_t part = std::min(block, size - done);
                mapper.copy_final({ids + done, part}, to.values.data() + position + done);
                if (part == block) memory::discard(ids + done, part * sizeof(uint32_t));
            }
        };
        // Optimizing the mapper is not worth it for one small batch.
        chunked.join(pool, copy, [&] { (chunks_done_ += starts.size() - 1) > 3 ? mapper.optimize() : void(); });
    }

    Steps steps_;
    const Scheme& scheme_;
    std::optional<PieceCache> pieces_;
    std::optional<SubwordCache> subwords_;
    PerWorker<Worker> workers_;
    IdRows tokens_, kept_;  // a batch's interned tokens, before the subword model; the final ids
    Batch* next_ = nullptr;
    bool next_needs_splitter_ = false;
    size_t chunks_done_ = 0;
};

}  // namespace lexarray
