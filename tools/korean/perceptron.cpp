// Trains the weights of core/korean/lattice.hpp: an averaged perceptron with a margin. tools/korean/train.py calls it.
#include <cmath>
#include <cstdio>

#include "korean/lattice.hpp"
#include "vectors/random.hpp"

using namespace lexarray;
using namespace lexarray::korean;

namespace {

// Weights, and the running sums that give their mean over all steps.
struct Averaged {
    explicit Averaged(size_t size) : current(size), sums(size) {}
    void add(size_t at, int change, int64_t step) { current[at] += change, sums[at] += change * step; }
    float mean(size_t at, int64_t steps) const { return float(current[at] - double(sums[at]) / double(steps)); }

    std::vector<int32_t> current;
    std::vector<int64_t> sums;
};

struct Trainer {
    // The lattice calls these two. Wrong steps get a bonus, so that the right path learns to win by a margin.
    int32_t link(uint16_t right, uint16_t left) const { return links.current[left * classes + right]; }
    int32_t entry(size_t begin, size_t end, uint32_t id) const {
        if (id >= Dictionary::unknowns && std::ranges::find(hidden, id) != hidden.end()) return -(1 << 20);
        const bool is_right = right_at[begin].end == end && right_at[begin].entry == id;
        return own.current[id] + shared.current[groups[id]] + (is_right ? 0 : margin * int32_t(end - begin));
    }

    void learn(const Word& word, std::span<const Step> right) {
        right_at.assign(word.size(), {});
        for (const Step& step : right) right_at[step.begin] = step;
        const auto found = lattice.best_path(word, dictionary, *this);
        ++steps;
        if (std::ranges::equal(found, right, [](Step a, Step b) { return a.end == b.end && a.entry == b.entry; }))
            return;
        ++mistakes;
        split_changes.assign(word.size() + 5, 0);
        reward(word, right, 1), reward(word, found, -1);
        for_each_ngram(word, [&](size_t slot, size_t first) {
            for (size_t at = 0; at < 4; ++at)
                if (split_changes[first + at]) grams.add(slot + at, split_changes[first + at], steps);
        });
    }

    void reward(const Word& word, std::span<const Step> path, int change) {
        uint16_t before = Lattice::edge_class;
        for (const auto [begin, end, id] : path) {
            if (begin) split_changes[begin + 2] += change;
            own.add(id, 2 * change, steps), shared.add(groups[id], change, steps);
            links.add(dictionary[id].left * classes + before, change, steps);
            before = dictionary[id].right;
            if (id >= Dictionary::longest_unknown) continue;
            grams.add(char_slot(word.keys[begin]), change, steps);
            for (size_t at = begin; at < end; at = word.atom_ends[at]) {
                grams.add(char_slot(word.keys[at]) + 1, change, steps);
                if (word.atom_ends[at] == end) grams.add(char_slot(word.keys[at]) + 2, change, steps);
            }
        }
        links.add(Lattice::edge_class * classes + before, change, steps);
    }

    const Dictionary& dictionary;
    const int32_t* groups;
    size_t classes;
    int32_t margin;
    Averaged grams{size_t{4} << ngram_bits}, links{classes * classes}, own{dictionary.size()}, shared{1 << 16};
    const int32_t* ngrams = grams.current.data();
    std::vector<uint32_t> hidden{};
    std::vector<Step> right_at{};
    std::vector<int> split_changes{};
    Lattice lattice{};
    int64_t steps = 0, mistakes = 0;
};

}  // namespace

// `sizes` has the numbers of script ranges, entries, characters, classes, examples and epochs, then the margin and the
// seed. An entry is hidden from its own words with probability `unseen`, to simulate words that the corpus lacks.
extern "C" void train(const int64_t* sizes, const uint32_t* script_starts, const uint8_t* script_kinds,
                      const int16_t* fields, const uint8_t* entry_sizes, const uint16_t* chars, const int32_t* groups,
                      const float* unseen, const char* words, const int64_t* word_offsets, const int32_t* ends,
                      const int32_t* entries, const int64_t* step_offsets, int32_t* order, float* ngrams, float* links,
                      float* scores) {
    const auto size = [&](size_t at) { return size_t(sizes[at]); };
    const Scripts scripts{{script_starts, size(0)}, {script_kinds, size(0)}};
    const Dictionary dictionary({fields, 4 * size(1)}, {entry_sizes, size(1)}, {chars, size(2)});
    Trainer trainer{dictionary, groups, size(3), int32_t(sizes[6])};
    Random random(size(7), 0);
    Word word;
    std::vector<Step> right;
    for (size_t epoch = 0; epoch < size(5); ++epoch, trainer.mistakes = 0) {
        for (size_t at = size(4); at > 1; --at) std::swap(order[at - 1], order[random.below(at)]);
        for (const int32_t example : std::span(order, size(4))) {
            std::string_view text(words + word_offsets[example], words + word_offsets[example + 1]);
            word.read(text, scripts);
            right.clear(), trainer.hidden.clear();
            bool is_reachable = true;
            for (int64_t at = step_offsets[example]; at < step_offsets[example + 1]; ++at) {
                Step step{right.empty() ? 0 : right.back().end, uint32_t(ends[at]), uint32_t(entries[at])};
                is_reachable &= word.is_boundary(step.end);
                if (!is_reachable) break;
                const Script script = word.scripts[step.begin];
                const auto own = std::span(word.scripts).subspan(step.begin, step.end - step.begin);
                const bool may_be_unknown = script == Script::hangul
                                                ? own.size() <= Dictionary::longest_unknown &&
                                                      size_t(std::ranges::count(own, script)) == own.size()
                                                : word.atom_ends[step.begin] == step.end;
                if (entries[at] < 0 || (may_be_unknown && random.bits() < unseen[step.entry] * 4294967296.0)) {
                    trainer.hidden.push_back(std::exchange(step.entry, Dictionary::unknown(script, own.size())));
                    is_reachable &= may_be_unknown;
                }
                right.push_back(step);
            }
            const auto is_hidden = [&](Step step) { return std::ranges::count(trainer.hidden, step.entry) > 0; };
            if (is_reachable && std::ranges::none_of(right, is_hidden)) trainer.learn(word, right);
        }
        std::printf("epoch %zu: %.2f%% within the margin\n", epoch + 1,
                    100.0 * double(trainer.mistakes) / double(size(4)));
        std::fflush(stdout);
    }
    for (size_t at = 0; at < trainer.grams.current.size(); ++at) ngrams[at] = trainer.grams.mean(at, trainer.steps);
    for (size_t at = 0; at < trainer.links.current.size(); ++at) links[at] = trainer.links.mean(at, trainer.steps);
    for (size_t id = 0; id < dictionary.size(); ++id)
        scores[id] = trainer.own.mean(id, trainer.steps) + trainer.shared.mean(size_t(groups[id]), trainer.steps);
}
