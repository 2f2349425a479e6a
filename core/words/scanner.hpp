// Splits texts into tokens. Every token, even an n-gram, is a span of one buffer, so none needs an allocation.
#pragma once

#include "words/chunks.hpp"
#include "words/cleaner.hpp"
#include "words/id_mapper.hpp"
#include "words/partial_tokens.hpp"

namespace lexarray {

// The tokenization rules. Python's Scheme builds this.
struct Scheme {
    // Mirrors lexarray.words.scheme.SplitMode.
    enum class SplitMode : uint8_t {
        words,
        long_words,
        chars,
        chars_in_words,
        by_script,
        chunks,
        partial,
        partial_query
    };

    std::shared_ptr<CharTable> char_table;
    SplitMode mode;
    size_t shortest, longest;  // n-gram orders
    size_t min_length;         // of a word, in characters
    StopWords stop_words;
    Chunks chunks;
};

class Scanner {
public:
    // With pieces, one scan finds the words that are kept, and another forms the n-grams of their pieces.
    // `word_spans` gives each word's start and end in its text in place of an id, or in a token list its index and the
    // next. Mirrors lexarray.words.passes.Part.
    enum class Part : uint8_t { all, words, ngrams, word_spans };

    struct Job {
        Part part;
        ThreadPool& pool;
        IdSink& sink;
        size_t worker;
        ScanOutput& output;
    };

    explicit Scanner(const Scheme& scheme) : scheme_(scheme) {}

    // Writes the size of the output's ids after each text to `ends`, and returns the number of texts scanned. Unless
    // they are `prepared`, it stops before a text that needs BatchSource::prepare.
    size_t scan(std::span<const Text> texts, bool prepared, const Job& job, int64_t* ends) {
        job_ = &job;
        bytes_.clear();
        tokens_.clear();
        pending_ends_ = {ends, 0};
        size_t done = 0;
        for (; done < texts.size(); ++done) {
            if (done + 1 < texts.size()) prefetch_text(texts[done + 1]);
            if (!scan_text(texts[done], prepared)) break;
            ends[done] = int64_t(job.output.ids.size() + tokens_.size());
            pending_ends_ = {pending_ends_.data(), pending_ends_.size() + 1};
            // Short texts are mapped to ids together, but before their bytes leave the CPU cache.
            if (bytes_.size() > 8192) {
                flush();
                bytes_.clear();
            }
        }
        flush();
        return done;
    }

private:
    using SplitMode = Scheme::SplitMode;
    static constexpr size_t block = 8192;  // tokens that are mapped to ids together

    // Python's strings are scattered in memory, so the hardware prefetcher cannot find the next one.
    static void prefetch_text(const Text& text) {
        for (size_t at = 0; at < std::min<size_t>(text.size, 2048); at += 64)
            prefetch(static_cast<const char*>(text.data) + at);
    }

    bool scan_text(const Text& text, bool prepared) {
        if (scheme_.mode >= SplitMode::partial && job_->part != Part::ngrams) return scan_partial(text, prepared);
        bytes_.push_back(gap_byte);
        const size_t first = bytes_.size();
        const bool finds_spans = job_->part == Part::word_spans;
        units_.clear();
        if (text.form == Text::Form::tokens) {
            bytes_.append(static_cast<const uint8_t*>(text.data), text.size);
            append_packed_spans(bytes_.data(), first, bytes_.size(), units_);
            if (finds_spans) sources_.resize(bytes_.size());
            for (size_t at = 0; finds_spans && at < units_.size(); ++at) sources_[units_[at].begin] = uint32_t(at);
        } else if (scheme_.mode == SplitMode::chunks) {
            // Chunks are never filtered or joined into n-grams, so those of a text that fits in a block need no copy.
            Buffer<Span>& chunks = text.size < block ? tokens_ : units_;
            if (!scheme_.chunks.split(text, bytes_, chunks, chunk_starts_, kernels_)) return false;
            if (units_.size() > 0) send_ngrams(units_.view(), 1, 1);
            return true;
        } else {
            if (!clean(text, prepared, bytes_)) return false;
            scheme_.mode == SplitMode::chars ? find_chars(first) : find_words(bytes_, first);
            if (scheme_.mode == SplitMode::long_words) drop_shorter(2);
            if (scheme_.mode == SplitMode::chars_in_words && !finds_spans) return send_chars_in_words(), true;
        }
        if (job_->part != Part::ngrams && scheme_.min_length > 1) drop_shorter(scheme_.min_length);
        if (job_->part != Part::ngrams && !scheme_.stop_words.empty()) drop_stop_words();
        if (finds_spans) return write_spans(text.form == Text::Form::tokens), true;
        if (job_->part == Part::words) return send_ngrams(units_.view(), 1, 1), true;
        const bool spaced = scheme_.mode != SplitMode::chars;
        if (scheme_.longest > 1 && (spaced || !scheme_.stop_words.empty() || text.form == Text::Form::tokens))
            join_units(spaced);
        send_ngrams(units_.view(), scheme_.shortest, scheme_.longest);
        return true;
    }

    // Returns false if the text needs BatchSource::prepare.
    bool clean(const Text& text, bool prepared, Buffer<uint8_t>& to) {
        const CharTable& char_table = *scheme_.char_table;
        const bool has_korean = scheme_.mode == SplitMode::by_script && job_->part != Part::all && has_hangul(text);
        const auto run = [&](auto cursor) {
            return has_korean ? clean_by_script(cursor, char_table, to, kernels_, job_->pool)
                              : Cleaner(cursor, char_table, to).run(kernels_, job_->pool);
        };
        const bool finds_spans = job_->part == Part::word_spans;
        bug_if(finds_spans && text.form == Text::Form::utf8, "spans need a str");
        const unsigned flags = with_cursor(
            text, [&](auto cursor) { return finds_spans ? run(TrackingCursor(cursor, sources_)) : run(cursor); });
        return !flags || prepared || char_table.inspect(text, [](size_t) {}) == CharTable::Needs::nothing;
    }

    struct PartialOutput {
        Scanner& scanner;
        bool finds_spans;

        void operator()(std::string_view first, std::string_view second, char mark, Span source) {
            uint8_t* const out = scanner.bytes_.make_room(first.size() + second.size() + 1);
            // Most are Hangul characters, and a copy of a known size is much faster.
            const auto copy = [](std::string_view part, uint8_t* to) {
                if (part.size() == 3) return void(std::memcpy(to, part.data(), 3));
                std::copy(part.begin(), part.end(), to);
            };
            copy(first, out), copy(second, out + first.size());
            finish(first.size() + second.size(), mark, source);
        }

        void operator()(Key word, char mark, Span source) {
            std::memcpy(scanner.bytes_.make_room(sizeof word), &word, sizeof word);
            finish(word.size(), mark, source);
        }

        void finish(size_t size, char mark, Span source) {
            if (finds_spans) {
                scanner.job_->output.ids.push_back(scanner.sources_[source.begin]);
                return scanner.job_->output.ids.push_back(scanner.sources_[source.end - 1] + 1);
            }
            Buffer<uint8_t>& bytes = scanner.bytes_;
            const auto begin = uint32_t(bytes.size()), end = uint32_t(begin + size + (mark != 0));
            bytes.end()[size] = uint8_t(mark);
            bytes.set_end(bytes.data() + end);
            scanner.tokens_.push_back({begin, end});
            if (scanner.tokens_.size() >= block || end > 1 << 20) scanner.flush(), bytes.clear();
        }
    };

    // These tokens are not spans of the text, so it is cleaned into a buffer of its own.
    bool scan_partial(const Text& text, bool prepared) {
        const bool is_token_list = text.form == Text::Form::tokens, finds_spans = job_->part == Part::word_spans;
        bug_if(finds_spans && is_token_list, "spans need a str");
        folded_.clear();
        folded_.push_back(gap_byte);
        if (is_token_list) folded_.append(static_cast<const uint8_t*>(text.data), text.size);
        if (!is_token_list && !clean(text, prepared, folded_)) return false;
        units_.clear();
        find_words(folded_, 1);
        const bool is_query = scheme_.mode == SplitMode::partial_query;
        PartialTokenizer(folded_.data(), scheme_.stop_words, scheme_.min_length, is_query,
                         PartialOutput{*this, finds_spans})
            .split(units_.view(), is_token_list || has_hangul(text));
        return true;
    }

    void write_spans(bool is_token_list) {
        uint32_t* out = job_->output.ids.make_room(2 * units_.size());
        for (const Span unit : units_) {
            const size_t first = unit.begin + (bytes_[unit.begin] == korean_mark);
            *out++ = sources_[first];
            *out++ = sources_[is_token_list ? first : unit.end - 1] + 1;
        }
        job_->output.ids.set_end(out);
    }

    void find_words(Buffer<uint8_t>& bytes, size_t first) {
        constexpr size_t step = 1 << 16;
        const size_t last = bytes.size() + 1;  // one gap past the end closes the last word
        std::fill_n(bytes.make_room(simd::overshoot), simd::overshoot, gap_byte);
        // A word's two edges are its span, so the edges are written straight into the spans.
        size_t edges = 0;
        for (size_t at = first; at < last; at += step) {
            const size_t size = std::min(step, last - at);
            units_.reserve((edges + size + simd::overshoot) / 2 + 1);
            edges += kernels_.find_edges(bytes.data(), at, at + size, &units_.data()->begin + edges);
        }
        units_.resize(edges / 2);
    }

    void find_chars(size_t first) {
        const auto last = uint32_t(bytes_.size());
        const uint8_t* bytes = bytes_.data();
        Span* const begin = units_.make_room(last - first + 1);
        Span* out = begin;
        const auto starts_character = [=](size_t at) { return (bytes[first + at] & 0xC0) != 0x80; };
        for_each_where(last - first, starts_character, [&](size_t at) { out++->begin = uint32_t(first + at); });
        out->begin = last;
        for (Span* unit = begin; unit < out; ++unit) unit->end = unit[1].begin;
        units_.set_end(out);
    }

    template <class Keep>
    void keep_units(Keep keep) {
        Span* out = units_.data();
        const Span* units = out;
        const auto is_kept = [&](size_t at) { return keep(units[at]); };
        for_each_where(units_.size(), is_kept, [&](size_t at) { *out++ = units[at]; });
        units_.set_end(out);
    }

    void drop_shorter(size_t length) {
        const uint8_t* bytes = bytes_.data();
        static constexpr uint8_t size_by_lead[16] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 4};
        if (length == 2 && scheme_.mode != SplitMode::by_script)
            return keep_units([=](Span unit) { return unit.size() > size_by_lead[bytes[unit.begin] >> 4]; });
        keep_units([=](Span unit) {
            size_t at = unit.begin;  // advances to character number `length`
            for (size_t passed = 1; passed < length && at < unit.end; ++passed) at += size_by_lead[bytes[at] >> 4];
            return at < unit.end || bytes[unit.begin] == korean_mark;  // its morphemes are filtered later
        });
    }

    void drop_stop_words() {
        bytes_.make_room(16);
        keep_units(
            [&](Span unit) { return !scheme_.stop_words.contains(Key::of(bytes_.data() + unit.begin, unit.size())); });
    }

    // Copies the units (words or characters) side by side, so that each n-gram is a span too.
    void join_units(bool spaced) {
        if (units_.size() == 0) return;
        uint8_t* out = bytes_.make_room(units_.back().end - units_[0].begin + units_.size() + 32);
        const uint8_t* bytes = bytes_.data();
        for (Span& unit : units_) {
            const uint32_t size = unit.size();
            size <= 16 ? std::memmove(out, bytes + unit.begin, 16) : std::memmove(out, bytes + unit.begin, size);
            unit = {uint32_t(out - bytes), uint32_t(out - bytes) + size};
            out[size] = ' ';
            out += size + spaced;
        }
        bytes_.set_end(out);
    }

    // Character n-grams of each word, padded with spaces, as in char_wb. A word too short for any is one token.
    void send_chars_in_words() {
        std::swap(units_, words_);
        for (const Span word : words_) {
            const size_t first = bytes_.size();
            uint8_t* out = bytes_.make_room(word.size() + 2);
            out[0] = out[word.size() + 1] = ' ';
            std::memcpy(out + 1, bytes_.data() + word.begin, word.size());
            bytes_.set_end(out + word.size() + 2);
            units_.clear();
            find_chars(first);
            send_ngrams(units_.view(), std::min(scheme_.shortest, units_.size()), scheme_.longest);
        }
    }

    void send_ngrams(std::span<const Span> units, size_t shortest, size_t longest) {
        for (size_t order = shortest; order <= std::min(longest, units.size()); ++order)
            for (size_t first = 0, count = units.size() - order + 1; first < count; first += block) {
                const size_t size = std::min(block, count - first);
                const Span *from = units.data() + first, *to = from + order - 1;
                Span* out = tokens_.make_room(size);
                for (size_t at = 0; at < size; ++at) out[at] = {from[at].begin, to[at].end};
                tokens_.set_end(out + size);
                if (tokens_.size() >= block) flush();
            }
    }

    void flush() {
        bytes_.make_room(16);
        job_->sink.append_ids(bytes_.data(), tokens_.view(), job_->output, pending_ends_, job_->worker);
        pending_ends_ = pending_ends_.last(0);
        tokens_.clear();
        job_->pool.poll();
    }

    const Scheme& scheme_;
    const simd::Kernels& kernels_ = simd::active();
    const Job* job_ = nullptr;
    Buffer<uint8_t> bytes_, folded_;
    Buffer<Span> units_, words_, tokens_;
    Buffer<uint32_t> chunk_starts_, sources_;
    std::span<int64_t> pending_ends_;  // of the texts that ended since the last flush
};

}  // namespace lexarray
