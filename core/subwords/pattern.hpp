// Runs the regular expressions of a tokenizer by backtracking. Python's `patterns` parses and compiles them.
#pragma once

#include "subwords/letters.hpp"

namespace lexarray::subwords {

struct Matching {
    // A way that is still to be tried: to go on at `step` from `place`, and then from each place back to `last`.
    struct Choice {
        uint32_t step;
        ptrdiff_t place, last;
    };
    Pulse pulse;
    Buffer<Choice> choices;
    size_t allowance = 0;
};

class Pattern {
public:
    // Mirrors lexarray.words.subwords.programs.Op, which explains each.
    enum class Op : uint32_t { run, fork, jump, ahead, not_ahead, behind, not_behind, accept };
    struct Step {
        Op op;
        uint32_t set, first, second;
    };

    // Every match starts with a letter of the first set.
    Pattern(std::vector<Step> steps, std::vector<CharSet> sets) : steps_(std::move(steps)), sets_(std::move(sets)) {
        bool fits = !steps_.empty() && steps_.back().op == Op::accept;
        for (const Step& step : steps_)
            fits &=
                step.op <= Op::accept && step.set < sets_.size() && (step.op == Op::run || step.first < steps_.size());
        bug_if(!fits, "malformed pattern");
    }

    // Calls use(begin, end) for each match in turn. None is empty.
    template <class Use>
    void find_all(Letters text, Matching& work, Use use) const {
        work.allowance = (text.size() + 16) * (steps_.size() + 256);
        for (size_t at = 0; at < text.size();) {
            const auto end = sets_[0].has(text[at]) ? match<1>(text, ptrdiff_t(at), 0, work) : failed;
            if (end > ptrdiff_t(at))
                use(std::exchange(at, size_t(end)), size_t(end));
            else
                ++at;
        }
        work.pulse.beat(text.size());
    }

private:
    static constexpr ptrdiff_t failed = -1;

    // The other end of the match from `place`, which runs forwards or, if `Way` is -1, backwards.
    template <ptrdiff_t Way>
    ptrdiff_t match(Letters text, ptrdiff_t place, uint32_t next, Matching& work) const {
        const size_t floor = work.choices.size();
        const char32_t* const letters = text.data() - (Way < 0);
        const ptrdiff_t edge = Way > 0 ? ptrdiff_t(text.size()) : 0;
        for (;;) {
            const Step& step = steps_[next++];
            const CharSet& set = sets_[step.set];
            bool holds = true;
            switch (step.op) {
                case Op::run: {
                    const ptrdiff_t from = place, least = from + Way * ptrdiff_t(step.first);
                    const ptrdiff_t stop = from + Way * std::min<ptrdiff_t>(Way * (edge - from), step.second);
                    while (place != stop && set.has(letters[place])) place += Way;
                    spend(size_t(Way * (place - from)), work);
                    holds = Way * (place - least) >= 0;
                    if (holds && place != least) work.choices.push_back({next, place - Way, least});
                    break;
                }
                case Op::fork:
                    if (step.second && (place == edge || !set.has(letters[place])))
                        next = step.first;
                    else
                        work.choices.push_back({step.first, place, place});
                    break;
                case Op::jump: next = step.first; break;
                case Op::accept: return work.choices.resize(floor), place;
                default: {
                    const bool ahead = step.op <= Op::not_ahead, wanted = step.op == Op::ahead || step.op == Op::behind;
                    const ptrdiff_t end =
                        ahead ? match<1>(text, place, next, work) : match<-1>(text, place, next, work);
                    holds = (end != failed) == wanted;
                    next = step.first;
                }
            }
            if (holds) continue;
            if (work.choices.size() == floor) return failed;
            spend(1, work);
            Matching::Choice& choice = work.choices.back();
            next = choice.step;
            place = choice.place;
            if (place == choice.last)
                work.choices.set_end(&choice);
            else
                choice.place -= Way;
        }
    }

    static void spend(size_t steps, Matching& work) {
        if (steps > work.allowance)
            throw std::length_error(
                "A regular expression of this tokenizer takes more than linear time on one of the texts. "
                "Simplify it in the tokenizer's file, or shorten that text.");
        const size_t before = std::exchange(work.allowance, work.allowance - steps);
        if ((before ^ work.allowance) >> 16) work.pulse.beat(1 << 16);
    }

    std::vector<Step> steps_;
    std::vector<CharSet> sets_;
};

}  // namespace lexarray::subwords
