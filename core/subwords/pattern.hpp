// Runs the regular expressions of a tokenizer by backtracking. lexarray.subwords.regex_compiler compiles them.
#pragma once

#include "subwords/chars.hpp"

namespace lexarray::subwords {

struct MatchState {
    // A backtracking point: resume at `step` from `position`, and then from each position back to `last`.
    struct Choice {
        uint32_t step;
        ptrdiff_t position, last;
    };
    InterruptPoll interrupt;
    Buffer<Choice> choices;
    size_t budget = 0;
};

class Pattern {
public:
    // Mirrors lexarray.subwords.regex_compiler.Op, which explains each value.
    enum class Op : uint32_t { run, fork, jump, ahead, not_ahead, behind, not_behind, accept, atomic, possessive_run };
    struct Step {
        Op op;
        uint32_t set, first, second;
    };

    // Every match starts with a character of the first set.
    Pattern(std::vector<Step> steps, std::vector<CharSet> sets) : steps_(std::move(steps)), sets_(std::move(sets)) {
        bool is_valid = !steps_.empty() && steps_.back().op == Op::accept;
        for (const Step& step : steps_)
            is_valid &= step.op <= Op::possessive_run && step.set < sets_.size() &&
                        (is_run(step) || step.first < steps_.size());
        bug_if(!is_valid, "malformed pattern");
    }

    // Calls use(begin, end) for each match in turn. None is empty.
    template <class Use>
    void find_all(Chars text, MatchState& state, Use use) const {
        state.budget = (text.size() + 16) * (steps_.size() + 256);
        for (size_t at = 0; at < text.size();) {
            if (!sets_[0].has(text[at]))
                ++at;
            else if (const auto end = match<1>(text, ptrdiff_t(at), 0, state); end > ptrdiff_t(at))
                use(std::exchange(at, size_t(end)), size_t(end));
            else
                at = next_start(text, at);
        }
        state.interrupt.tick(text.size());
    }

private:
    static constexpr ptrdiff_t failed = -1;

    static bool is_run(const Step& step) { return step.op == Op::run || step.op == Op::possessive_run; }

    // Where to try after a failure at `at`. A pattern that starts with an unbounded run would fail again in the rest of
    // that run, and trying would make one such as \s+$ quadratic.
    size_t next_start(Chars text, size_t at) const {
        size_t end = at;
        if (const Step& first = steps_[0]; is_run(first) && first.second == UINT32_MAX)
            while (end < text.size() && sets_[first.set].has(text[end])) ++end;
        return std::max(end, at + 1);
    }

    // Matches from `position`, backward if `Sign` is -1. Returns the other end of the match, or `failed`.
    template <ptrdiff_t Sign>
    ptrdiff_t match(Chars text, ptrdiff_t position, uint32_t next, MatchState& state) const {
        const size_t base = state.choices.size();
        const char32_t* const chars = text.data() - (Sign < 0);
        const ptrdiff_t edge = Sign > 0 ? ptrdiff_t(text.size()) : 0;
        for (;;) {
            const Step& step = steps_[next++];
            const CharSet& set = sets_[step.set];
            bool matches = true;
            switch (step.op) {
                case Op::run:
                case Op::possessive_run: {
                    const ptrdiff_t from = position, shortest = from + Sign * ptrdiff_t(step.first);
                    const ptrdiff_t stop = from + Sign * std::min<ptrdiff_t>(Sign * (edge - from), step.second);
                    while (position != stop && set.has(chars[position])) position += Sign;
                    spend(size_t(Sign * (position - from)), state);
                    matches = Sign * (position - shortest) >= 0;
                    if (matches && position != shortest && step.op == Op::run)
                        state.choices.push_back({next, position - Sign, shortest});
                    break;
                }
                case Op::fork:
                    if (step.second && (position == edge || !set.has(chars[position])))
                        next = step.first;
                    else
                        state.choices.push_back({step.first, position, position});
                    break;
                case Op::jump: next = step.first; break;
                case Op::accept: return state.choices.resize(base), position;
                case Op::atomic:
                    position = match<Sign>(text, position, next, state);
                    matches = position != failed;
                    next = step.first;
                    break;
                default: {
                    const bool ahead = step.op <= Op::not_ahead, wanted = step.op == Op::ahead || step.op == Op::behind;
                    const ptrdiff_t end =
                        ahead ? match<1>(text, position, next, state) : match<-1>(text, position, next, state);
                    matches = (end != failed) == wanted;
                    next = step.first;
                }
            }
            if (matches) continue;
            if (state.choices.size() == base) return failed;
            spend(1, state);
            MatchState::Choice& choice = state.choices.back();
            next = choice.step;
            position = choice.position;
            if (position == choice.last)
                state.choices.set_end(&choice);
            else
                choice.position -= Sign;
        }
    }

    static void spend(size_t steps, MatchState& state) {
        reject_if(steps > state.budget,
                  "A regular expression of this tokenizer takes more than linear time on one of the texts. "
                  "Simplify it in the tokenizer's file, or shorten that text.");
        const size_t before = std::exchange(state.budget, state.budget - steps);
        if ((before ^ state.budget) >> 16) state.interrupt.tick(1 << 16);
    }

    std::vector<Step> steps_;
    std::vector<CharSet> sets_;
};

}  // namespace lexarray::subwords
