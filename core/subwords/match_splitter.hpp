// Splits chunks into the matches of a pattern, which are the words that byte-level BPE is learned from.
#pragma once

#include "subwords/pattern.hpp"
#include "words/chunks.hpp"
#include "words/splitter.hpp"

namespace lexarray::subwords {

class MatchSplitter final : public Splitter {
public:
    explicit MatchSplitter(std::shared_ptr<Pattern> pattern) : pattern_(std::move(pattern)) {}

    void split(std::string_view chunks, Buffer<uint8_t>& pieces, Buffer<uint32_t>& counts, ThreadPool& pool) override {
        split_runs<std::string, Scratch>(
            chunks, pieces, counts, pool, [&](WordRun<std::string>& run, Scratch& scratch) {
                scratch.state.interrupt = InterruptPoll(&pool);
                for_each_packed(run.words, [&](std::string_view chunk) {
                    scratch.text.clear();
                    append(chunk.substr(chunk.starts_with(char(Chunks::text_start))), scratch.text);
                    const Chars text = chars_of(scratch.text);
                    uint32_t count = 0;
                    pattern_->find_all(text, scratch.state, [&](size_t begin, size_t end) {
                        run.pieces.append(utf8_of(text.substr(begin, end - begin))).push_back(char(gap_byte));
                        ++count;
                    });
                    run.counts.push_back(count);
                });
            });
    }

private:
    struct Scratch {
        MatchState state;
        Buffer<char32_t> text;
    };

    std::shared_ptr<Pattern> pattern_;
};

}  // namespace lexarray::subwords
