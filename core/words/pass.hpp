// One pass over a corpus: texts in, ids out. While the pool scans a batch, its owner fetches the next.
#pragma once

#include "words/cached_splitter.hpp"
#include "words/scanner.hpp"

namespace lexarray {

// The steps are: scanner, splitter, n-grams, ids, post-processor. Ids come from an IdMapper or from a subword model.
// Any number of passes may run with the same steps at once, unless the mapper interns.
struct PassSteps {
    const Scheme& scheme;
    Splitter* splitter;       // optional; it splits words into stems or morphemes
    bool splits_only_hangul;  // then a batch without Hangul skips the splitter
    WordCache& splitter_cache;
    bool caches_ids;  // whether that cache is only ever used with `mapper`, and so may store its ids
    IdMapper& mapper;
    Splitter* subwords;  // optional; it splits each token further, and gives the ids instead of `mapper`
    WordCache& subword_cache;
    PostProcessor post_processor;
    Scanner::Part part;  // what a pass without a splitter scans for
};

class Pass {
public:
    // The optional collector gets each batch's ids. With `keeps_ids`, `finish` returns the ids of all batches.
    Pass(const PassSteps& steps, Collector* collector, bool keeps_ids)
        : steps_(steps), collector_(collector), keeps_ids_(keeps_ids) {}

    // Processes all batches of the source. A later call appends to the same result.
    void run(BatchSource& source, ThreadPool& pool) {
        if (!scratch_) scratch_ = std::make_unique<Scratch>(steps_, splitter_gives_ids());
        scratch_->workers.reserve_for(pool);
        fetch(source);
        while (next_) next_needs_splitter_ ? run_with_splitter(source, pool) : run_without_splitter(source, pool);
    }

    const Scheme& scheme() const { return steps_.scheme; }

    // The ids so far. The caller may clear or take them.
    IdRows& ids() { return kept_; }

    IdRows finish() {
        scratch_.reset();
        return std::exchange(kept_, {});
    }

private:
    using Output = CachedSplitter::Output;

    struct Worker {
        explicit Worker(const Scheme& scheme) : scanner(scheme) {}

        Scanner scanner;
        Chooser chooser;
        Buffer<uint32_t> chosen;
        Buffer<uint8_t> piece_text;
        std::vector<Text> piece_rows;
    };

    struct Scratch {
        Scratch(const PassSteps& steps, bool splitter_gives_ids) {
            if (steps.splitter)
                splitter.emplace(*steps.splitter, steps.splitter_cache,
                                 splitter_gives_ids ? Output::mapped_ids : Output::text, steps.mapper);
            if (steps.subwords) subwords.emplace(*steps.subwords, steps.subword_cache, Output::own_ids, steps.mapper);
        }

        std::optional<CachedSplitter> splitter, subwords;
        PerWorker<Worker> workers;
        ScannedRows words, tokens;
        IdRows pieces;  // their text or their records
    };

    static constexpr auto copy_ids = [](std::span<const uint32_t> ids, uint32_t* to) { std::ranges::copy(ids, to); };

    // If not, it gives the pieces' text, which a second scan turns into tokens.
    bool splitter_gives_ids() const { return steps_.caches_ids && steps_.scheme.longest == 1 && !steps_.subwords; }

    void fetch(BatchSource& source) {
        next_ = source.next();
        if (!next_ || !steps_.splitter) return;
        const bool matters = steps_.splits_only_hangul || steps_.splitter->uses_context();
        next_has_hangul_ = matters && std::ranges::any_of(next_->texts, has_hangul);
        next_needs_splitter_ = !steps_.splits_only_hangul || next_has_hangul_;
    }

    // Scans the texts. If one needs Python's help, prepares the rest of its chunk and resumes there.
    auto scan_task(Batch& batch, BatchSource& source, Scanner::Part part, IdSink& sink, ThreadPool& pool) {
        return [&, part](size_t first, size_t last, size_t index, ScanOutput& output, int64_t* ends) {
            Scanner& scanner = scratch_->workers.of(index, steps_.scheme).scanner;
            const Scanner::Job job{part, pool, sink, index, output};
            const std::span<const Text> texts(batch.texts.data() + first, last - first);
            if (const size_t done = scanner.scan(texts, false, job, ends); done < texts.size()) {
                source.prepare(batch, first + done, last);
                scanner.scan(texts.subspan(done), true, job, ends + done);
            }
        };
    }

    IdSink& token_sink() { return scratch_->subwords ? static_cast<IdSink&>(*scratch_->subwords) : steps_.mapper; }

    void run_without_splitter(BatchSource& source, ThreadPool& pool) {
        Batch& batch = *next_;
        emit_tokens(batch.chunk_starts, batch.boundaries, pool,
                    scan_task(batch, source, steps_.part, token_sink(), pool), [&] { fetch(source); });
    }

    void run_with_splitter(BatchSource& source, ThreadPool& pool) {
        CachedSplitter& splitter = *scratch_->splitter;
        ScannedRows& words = scratch_->words;
        Batch& batch = *next_;
        const auto context = next_has_hangul_ ? steps_.splitter->context_weights() : std::span<const int8_t>();
        splitter.open(pool);
        words.scan(batch.chunk_starts, batch.boundaries, pool,
                   scan_task(batch, source, Scanner::Part::words, splitter, pool), [&] { fetch(source); });
        splitter.close(words, pool);
        if (splitter_gives_ids() && context.empty()) return emit_ids(words, splitter.pieces(), pool, copy_ids);
        scratch_->pieces.clear();
        words.join(splitter.pieces(), PostProcessor(), scratch_->pieces, pool, copy_ids, [] {});
        const Ragged rows = scratch_->pieces.view();
        const std::vector<size_t> starts = rows.chunk_starts(1 << 13);
        if (splitter_gives_ids()) {
            const auto choose = [&](size_t first, size_t last, size_t index, ScanOutput& output, int64_t* ends) {
                Chooser& chooser = scratch_->workers.of(index, steps_.scheme).chooser;
                for (size_t row = first; row < last; ++row) {
                    chooser.choose(rows.row(row), context, output.ids);
                    *ends++ = int64_t(output.ids.size());
                }
            };
            scratch_->tokens.scan(starts, words.boundaries(), pool, choose, [] {});
            return emit_ids(scratch_->tokens, Ragged::empty(), pool, copy_ids);
        }
        const auto form_ngrams = [&](size_t first, size_t last, size_t index, ScanOutput& output, int64_t* ends) {
            auto& [scanner, chooser, chosen, text, texts] = scratch_->workers.of(index, steps_.scheme);
            text.clear();
            texts.clear();
            for (size_t row = first; row < last; ++row) {
                const size_t begin = text.size();
                chosen.clear();
                if (!context.empty()) chooser.choose(rows.row(row), context, chosen);
                CachedSplitter::append_text(context.empty() ? rows.row(row) : chosen.view(), text);
                texts.push_back({nullptr, text.size() - begin, Text::Form::tokens});
                reject_if(texts.back().size > Text::max_size * 4, "the pieces of one text are too long");
            }
            const uint8_t* start = text.data();
            for (Text& row : texts) row.data = std::exchange(start, start + row.size);
            scanner.scan(texts, true, {Scanner::Part::ngrams, pool, token_sink(), index, output}, ends);
        };
        emit_tokens(starts, words.boundaries(), pool, form_ngrams, [] {});
    }

    // Runs the remaining steps on the tokens that `scan` sends to token_sink().
    template <class Scan, class OwnerTask>
    void emit_tokens(std::span<const size_t> starts, std::span<const size_t> boundaries, ThreadPool& pool, Scan scan,
                     OwnerTask owner_task) {
        ScannedRows& tokens = scratch_->tokens;
        token_sink().open(pool);
        tokens.scan(starts, boundaries, pool, scan, owner_task);
        if (!scratch_->subwords) {
            steps_.mapper.close();
            const auto copy = [&](std::span<const uint32_t> ids, uint32_t* to) { steps_.mapper.copy_final(ids, to); };
            return emit_ids(tokens, Ragged::empty(), pool, copy);
        }
        CachedSplitter& subwords = *scratch_->subwords;
        subwords.close(tokens, pool);
        emit_ids(tokens, subwords.pieces(), pool, copy_ids);
    }

    template <class Copy>
    void emit_ids(ScannedRows& rows, const Ragged& pieces, ThreadPool& pool, Copy copy) {
        const size_t first_row = kept_.view().rows();
        // Optimizing the mapper is not worth it for one small batch.
        const bool optimizes = (chunks_done_ += rows.chunks()) > 3 && !steps_.subwords;
        rows.join(pieces, steps_.post_processor, kept_, pool, copy,
                  [&] { optimizes ? steps_.mapper.optimize() : void(); });
        kept_.join(first_row, rows.boundaries());
        const Ragged all = kept_.view();
        if (collector_) collector_->add(all.slice(first_row, all.rows()), steps_.mapper.width(), pool);
        if (!keeps_ids_) kept_.clear();
    }

    const PassSteps& steps_;
    Collector* collector_;
    bool keeps_ids_;
    std::unique_ptr<Scratch> scratch_;
    IdRows kept_;
    Batch* next_ = nullptr;
    bool next_needs_splitter_ = false, next_has_hangul_ = false;
    size_t chunks_done_ = 0;
};

}  // namespace lexarray
