// Trains the weights of core/korean/lattice.hpp and core/words/context.hpp together. tools/korean/train.py calls it.
// For each word in its sentence, it takes an AdaGrad step on the softmax over the right path and the lattice's best.
#include <cmath>
#include <cstdio>

#include "korean/lattice.hpp"
#include "vectors/random.hpp"

using namespace lexarray;
using namespace lexarray::korean;

namespace {

// Mirrored in train.py.
struct Settings {
    double scale, forbidden, learning_rate, epochs, seed, paths, margin, cost, context_dropout, beam, plain_classes;
};

template <class T>
struct Array {
    const T* data;
    size_t size;
    operator std::span<const T>() const { return {data, size}; }
    const T& operator[](size_t at) const { return data[at]; }
};

// Mirrored in train.py. An analysis is a word with its right path, and a token is one in a sentence.
struct Data {
    Array<uint32_t> script_starts;
    Array<uint8_t> script_kinds;
    Array<int16_t> fields;
    Array<uint8_t> sizes;
    Array<uint16_t> letters;
    Array<int32_t> dropped, first_tags;  // of each pattern
    Array<char> first_forms;             // packed
    Array<int32_t> groups, stems;        // the weights that each entry shares
    Array<float> unseen;                 // the probability that an entry is hidden from its own word
    Array<uint8_t> is_allowed;           // for each link
    Array<char> words;
    Array<int64_t> word_offsets, step_offsets;
    Array<int32_t> ends, entries;  // of each step; -1 is an unknown word
    Array<int32_t> usual;          // for each analysis, the most frequent one of its word
    Array<int32_t> tokens;         // analyses; 0 ends a sentence
    Array<float> rates, joins;     // for each token: how often an epoch uses it, and how often with the next attached
    Array<uint8_t> has_context;
};

struct Layout {
    size_t pairs, links, own, groups, stems, total;
};

class Trainer {
public:
    Trainer(const Data& data, const Settings& settings, const Dictionary& dictionary, Layout at, float* weights)
        : data_(data),
          settings_(settings),
          dictionary_(dictionary),
          at_(at),
          weights_(weights),
          classes_(size_t(std::sqrt(double(data.is_allowed.size)) + 0.5)),
          squares_(at.total, 0.1f),
          rounded_(at.total),
          random_(uint64_t(settings.seed), 0) {
        for (size_t link = 0; link < data.is_allowed.size; ++link)
            rounded_[at.links + link] = int16_t(
                data.is_allowed[link] ? std::round(weights[at.links + link] * settings.scale) : settings.forbidden);
        for (size_t analysis = 0; analysis < data.usual.size; ++analysis) {
            const int32_t usual = data.usual[analysis];
            signatures_.push_back(read({&usual, 1}, false) ? signature_of(right_, word_, dictionary)
                                                           : Signature{1, 0, 0});
        }
        signatures_[0] = {};
    }

    // The lattice calls these. A wrong step gets a bonus, so that the right path learns to win by a margin.
    int32_t link(uint16_t right, uint16_t left) const { return rounded_[at_.links + left * classes_ + right]; }
    int32_t bigram(uint32_t left, uint32_t right) const { return rounded_[at_.pairs + bigram_slot(left, right)]; }
    int32_t entry(size_t begin, size_t end, uint32_t id) const {
        if (std::ranges::find(hidden_, id) != hidden_.end()) return -(1 << 20);
        const bool is_right = right_at_[begin].end == end && right_at_[begin].entry == id;
        return rounded_[at_.own + id] + rounded_[at_.groups + size_t(data_.groups[id])] +
               rounded_[at_.stems + size_t(data_.stems[id])] +
               (is_right ? 0 : int32_t(settings_.cost * settings_.scale * double(end - begin)));
    }
    NgramWeights<int16_t> ngrams;

    void run_epoch(size_t epoch) {
        ngrams = {{rounded_.data(), at_.pairs}};
        std::vector<uint32_t> order;
        for (size_t token = 0; token < data_.tokens.size; ++token)
            order.insert(order.end(), size_t(data_.rates[token] + uniform()), uint32_t(token));
        for (size_t at = order.size(); at > 1; --at) std::swap(order[at - 1], order[random_.below(at)]);
        size_t mistakes = 0;
        for (const uint32_t token : order) {
            size_t count = 1;
            while (count < 4 && uniform() < data_.joins[token + count - 1]) ++count;
            if (!read({&data_.tokens[token], count}, true)) continue;
            const auto at = [&](size_t index, size_t between) {
                return index < data_.tokens.size && data_.tokens[between] ? signatures_[size_t(data_.tokens[index])]
                                                                          : Signature{};
            };
            const size_t next = token + count;
            mistakes += !learn({at(token - 2, token - 1), at(token - 1, token), at(next, token), at(next + 1, next)},
                               data_.has_context[token]);
        }
        std::printf("epoch %zu: %zu words, %.2f%% wrong\n", epoch + 1, order.size(),
                    100.0 * double(mistakes) / double(order.size()));
        std::fflush(stdout);
    }

private:
    struct Candidate {
        std::vector<Step> path;
        double score;
    };

    double uniform() { return double(random_.bits()) / 4294967296.0; }

    // Reads the analyses as one word. Returns whether the lattice can find their path.
    bool read(std::span<const int32_t> analyses, bool hides) {
        text_.clear(), right_.clear(), hidden_.clear();
        for (const int32_t analysis : analyses) {
            const auto index = size_t(analysis);
            if (data_.step_offsets[index] == data_.step_offsets[index + 1]) return false;
            text_.append(&data_.words[size_t(data_.word_offsets[index])],
                         &data_.words[0] + data_.word_offsets[index + 1]);
            const uint32_t offset = right_.empty() ? 0 : right_.back().end;
            for (auto step = size_t(data_.step_offsets[index]); step < size_t(data_.step_offsets[index + 1]); ++step)
                right_.push_back({right_.empty() ? 0 : right_.back().end, offset + uint32_t(data_.ends[step]),
                                  uint32_t(data_.entries[step])});
        }
        std::string_view text = text_;
        word_.read(text, {data_.script_starts, data_.script_kinds, true});
        for (Step& step : right_) {
            if (!word_.is_boundary(step.end)) return false;
            const Script script = word_.scripts[step.begin];
            const auto own = std::span(word_.scripts).subspan(step.begin, step.end - step.begin);
            const bool may_be_unknown =
                script == Script::hangul
                    ? own.size() <= Dictionary::longest_unknown && size_t(std::ranges::count(own, script)) == own.size()
                    : word_.atom_ends[step.begin] == step.end;
            if (step.entry == no_id && !may_be_unknown) return false;
            if (step.entry != no_id && !(hides && may_be_unknown && uniform() < data_.unseen[step.entry])) continue;
            hidden_.push_back(std::exchange(step.entry, Dictionary::unknown(script, own.size())));
        }
        return std::ranges::none_of(right_, [&](Step step) { return std::ranges::count(hidden_, step.entry) > 0; });
    }

    // Calls use(weight) for each feature of the path, but those of its split points and its context.
    template <class Use>
    void for_each_feature(std::span<const Step> path, Use use) const {
        Entry before{};
        const auto link_to = [&](const Entry& next) {
            use(at_.links + next.left * classes_ + before.right);
            use(at_.pairs + bigram_slot(before.lexeme, next.lexeme));
        };
        for (const auto [begin, end, id] : path) {
            use(at_.own + id), use(at_.groups + size_t(data_.groups[id])), use(at_.stems + size_t(data_.stems[id]));
            link_to(dictionary_[id < Dictionary::longest_unknown ? 0 : id]);
            before = dictionary_[id];
            if (id >= Dictionary::longest_unknown) continue;
            use(char_slot(word_.keys[begin]) % at_.pairs);
            for (size_t at = begin; at < end; at = word_.atom_ends[at]) {
                use(char_slot(word_.keys[at]) % at_.pairs + 1);
                if (word_.atom_ends[at] == end) use(char_slot(word_.keys[at]) % at_.pairs + 2);
            }
        }
        link_to(Entry{});
    }

    int32_t score_of(std::span<const Step> path) {
        int32_t score = 0;
        for_each_feature(path, [&](size_t weight) { score += rounded_[weight]; });
        for (const Step& step : path) {
            if (step != right_at_[step.begin])
                score += int32_t(settings_.cost * settings_.scale * (step.end - step.begin));
            if (step.begin) score += lattice_.split_score(step.begin);
        }
        return score;
    }

    // Returns whether the right path had the highest score.
    bool learn(const Neighbors& neighbors, bool has_context) {
        right_at_.assign(word_.size(), {});
        for (const Step& step : right_) right_at_[step.begin] = step;
        const bool uses_context = has_context && uniform() >= settings_.context_dropout;
        const size_t found =
            lattice_.search(word_, dictionary_, *this, size_t(settings_.paths),
                            {size_t(settings_.plain_classes), int32_t(settings_.beam * settings_.scale),
                             int32_t(settings_.margin * settings_.scale)});
        if (found == 1 && std::ranges::equal(lattice_.path(0), right_)) return true;

        size_t count = 1;
        candidates_.resize(found + 1 > candidates_.size() ? found + 1 : candidates_.size());
        candidates_[0] = {right_, NAN};
        for (size_t rank = 0; rank < found; ++rank) {
            const std::span<const Step> path = lattice_.path(rank);
            Candidate& candidate = candidates_[std::ranges::equal(path, right_) ? 0 : count++];
            candidate.path.assign(path.begin(), path.end());
            candidate.score = -lattice_.loss(rank);
        }
        if (std::isnan(candidates_[0].score)) candidates_[0].score = score_of(right_) - score_of(lattice_.path(0));
        const std::span candidates(candidates_.data(), count);
        const auto for_each_context = [&](const Candidate& candidate, auto use) {
            if (uses_context)
                for_each_context_slot(signature_of(candidate.path, word_, dictionary_),
                                      hash_of(candidate.path, word_, dictionary_), neighbors,
                                      [&](size_t slot) { use(at_.pairs + slot); });
        };
        for (Candidate& candidate : candidates)
            for_each_context(candidate, [&](size_t weight) { candidate.score += rounded_[weight]; });
        const double best = std::ranges::max(candidates, {}, &Candidate::score).score;
        const bool is_right = candidates[0].score == best;
        double total = 0;
        for (Candidate& candidate : candidates)
            total += candidate.score = std::exp((candidate.score - best) / settings_.scale);

        gradient_.clear();
        split_gradient_.assign(word_.size() + 5, 0);
        for (const Candidate& candidate : candidates) {
            const auto change = float((&candidate == &candidates[0]) - candidate.score / total);
            if (std::abs(change) < 0.003f) continue;
            const auto add = [&](size_t weight) { gradient_.emplace_back(uint32_t(weight), change); };
            for_each_feature(candidate.path, add), for_each_context(candidate, add);
            for (const Step& step : std::span(candidate.path).subspan(1)) split_gradient_[step.begin + 2] += change;
        }
        for_each_ngram(word_, [&](size_t slot, size_t first) {
            for (size_t at = 0; at < 4; ++at) update(slot % at_.pairs + at, split_gradient_[first + at]);
        });
        std::ranges::sort(gradient_);
        for (size_t at = 0; at < gradient_.size(); ++at)
            if (at + 1 < gradient_.size() && gradient_[at + 1].first == gradient_[at].first)
                gradient_[at + 1].second += gradient_[at].second;
            else
                update(gradient_[at].first, gradient_[at].second);
        return is_right;
    }

    void update(size_t weight, float change) {
        if (std::abs(change) < 0.01f || rounded_[weight] == int16_t(settings_.forbidden)) return;
        const float limit = float((weight < at_.links ? 127 : 1000) / settings_.scale);
        const float step = float(settings_.learning_rate) * change / std::sqrt(squares_[weight] += change * change);
        weights_[weight] = std::clamp(weights_[weight] + step, -limit, limit);
        rounded_[weight] = int16_t(std::lrint(weights_[weight] * settings_.scale));
    }

    const Data& data_;
    const Settings& settings_;
    const Dictionary& dictionary_;
    Layout at_;
    float* weights_;
    size_t classes_;
    std::vector<float> squares_;
    std::vector<int16_t> rounded_;
    std::vector<Signature> signatures_;
    Random random_;

    Lattice lattice_;
    std::string text_;
    Word word_;
    std::vector<Step> right_, right_at_;
    std::vector<uint32_t> hidden_;
    std::vector<Candidate> candidates_;
    std::vector<std::pair<uint32_t, float>> gradient_;
    std::vector<float> split_gradient_;
};

}  // namespace

// `weights` has those of the n-grams, and then those that `layout` names. Only the links may start at other than 0.
extern "C" void train(const Data* data, const Settings* settings, const Layout* layout, float* weights) {
    std::vector<Pattern> patterns;
    for_each_packed({data->first_forms.data, data->first_forms.size}, [&](std::string_view form) {
        const size_t id = patterns.size();
        patterns.push_back({size_t(data->dropped[id]), {{std::string(form), uint8_t(data->first_tags[id])}}});
    });
    const Dictionary dictionary(data->fields, data->sizes, data->letters, patterns);
    Trainer trainer(*data, *settings, dictionary, *layout, weights);
    for (size_t epoch = 0; double(epoch) < settings->epochs; ++epoch) trainer.run_epoch(epoch);
}
