// Skip-gram, CBOW and fastText by negative sampling. All three apply simd::NegativeSamplingStep to different rows.
// Skip-gram trains copies of the rows, so that threads do not affect its result. That would cost the other two over a
// quarter of their speed, so their threads update the shared matrices without locks, as in every word2vec.
#pragma once

#include "vectors/random.hpp"
#include "vectors/row_copies.hpp"

namespace lexarray {

// The model and its options. Word2VecSteps has the rest of what the methods share.
struct Word2Vec {
    Ragged corpus;
    Matrix inputs, outputs;
    std::optional<Ragged> parts;   // for each word, the input rows whose mean is its vector
    std::span<const double> keep;  // for each word, the chance that an occurrence is trained on
    AliasSampler noise;
    size_t window, negatives;
    bool cbow;
};

using Loss = std::pair<double, size_t>;

class Word2VecSteps {
public:
    Word2VecSteps(const Word2Vec& model, Random random, ThreadPool& pool)
        : model_(model), stride_(model.inputs.stride), random_(random), pool_(pool) {}

    // Returns the summed loss and the number of predictions since the last call.
    Loss take_loss() {
        return {std::exchange(loss_, 0.0) + std::log(std::exchange(exp_loss_, 1.0)), std::exchange(predictions_, 0)};
    }

protected:
    // Indices in `words_`.
    struct Window {
        size_t first, center, last;
    };

    // Fills `words_` and `windows_` for the tokens at [first, last) of the corpus.
    void list_windows(size_t first, size_t last) {
        words_.clear();
        windows_.clear();
        subsample(first, last, [&](size_t start, size_t begin, size_t end) {
            for (size_t center = begin; center < end; ++center) {
                const size_t radius = 1 + random_.below(model_.window);
                windows_.push_back(
                    {center - std::min(center - start, radius), center, std::min(center + radius + 1, words_.size())});
            }
        });
    }

    // For each text in [first, last) of the corpus, appends the words that survive subsampling to `words_`, with the
    // context beyond that range. Calls use(text start, begin, end) with their indices, if there is anything to learn.
    template <class Use>
    void subsample(size_t first, size_t last, Use use) {
        const auto offsets = model_.corpus.offsets;
        const size_t window = model_.window;
        for (auto text_end = std::upper_bound(offsets.begin(), offsets.end(), int64_t(first)); first < last;
             first = size_t(*text_end++)) {
            const size_t start = words_.size(), stop = std::min(last, size_t(*text_end));
            for (size_t at = first; at > size_t(text_end[-1]) && words_.size() < start + window;) sample(--at);
            std::reverse(words_.begin() + start, words_.end());
            const size_t begin = words_.size();
            for (size_t at = first; at < stop; ++at) sample(at);
            const size_t end = words_.size();
            for (size_t at = stop; at < size_t(*text_end) && words_.size() < end + window;) sample(at++);
            if (begin < end && words_.size() >= start + 2) use(start, begin, end);
        }
    }

    // The first target is the positive one. With `positives`, each input has its own positive target instead.
    void predict(std::span<float* const> inputs, std::span<float* const> targets, float* const* positives, float rate) {
        double exp_losses[simd::max_inputs];
        for (size_t in = 0; in < inputs.size(); in += simd::max_inputs)
            for (size_t out = 0; out < targets.size(); out += simd::max_outputs) {
                const size_t count = std::min(simd::max_inputs, inputs.size() - in);
                kernels_.negative_sampling(
                    {&inputs[in], count, &targets[out], std::min(simd::max_outputs, targets.size() - out), out == 0,
                     positives ? positives + in : nullptr, stride_, rate},
                    exp_losses);
                for (size_t at = 0; at < count; ++at)
                    if ((exp_loss_ *= exp_losses[at]) > 1e250) loss_ += std::log(std::exchange(exp_loss_, 1.0));
            }
        predictions_ += inputs.size();
        if (++steps_ % 256 == 0) pool_.poll();
    }

    void average(std::span<float* const> rows, float* mean) const {
        kernels_.average(rows.data(), rows.size(), stride_, mean);
    }
    void apply_move(float* mean, std::span<float* const> rows) const {
        kernels_.apply_move(mean, rows.data(), rows.size(), stride_);
    }

    const Word2Vec& model_;
    size_t stride_;
    Random random_;
    Buffer<uint32_t> words_;
    Buffer<Window> windows_;

private:
    void sample(size_t at) {
        const uint32_t word = model_.corpus.values[at];
        if (word >= model_.keep.size()) throw std::invalid_argument("an id lies outside the vocabulary");
        words_.push_back(word);
        words_.resize(words_.size() - (random_.bits() * 0x1p-32 >= model_.keep[word]));
    }

    const simd::TrainingKernels& kernels_ = simd::active().training;
    ThreadPool& pool_;
    double loss_ = 0, exp_loss_ = 1;
    size_t predictions_ = 0, steps_ = 0;
};

// A window shares its negative samples, so that its step is a small matrix product.
class SkipGram : public Word2VecSteps {
public:
    SkipGram(const Word2Vec& model, ThreadPool& pool) : Word2VecSteps(model, Random(0, 0), pool) {}

    // Trains the shard's copies on the tokens at [first, last) of the corpus.
    void train(size_t first, size_t last, float rate, Random random, RowCopies& inputs, RowCopies& outputs,
               size_t shard, size_t worker) {
        random_ = random;
        list_windows(first, last);
        inputs.copy(shard, worker, words_.view(), inputs_);
        // Each negative sample serves many windows of the chunk, since copying its row is slow.
        const size_t n_words = words_.size(), n_noise = (windows_.size() + 15) / 16 * model_.negatives;
        for (size_t at = 0; at < n_noise; ++at) words_.push_back(model_.noise.draw(random_));
        outputs.copy(shard, worker, words_.view(), outputs_);
        for (const Window& window : windows_) {
            context_.resize(window.last - window.first - 1);
            for (size_t at = window.first; at + 1 < window.last; ++at)
                context_[at - window.first] = inputs_[at + (at >= window.center)];
            targets_.resize(model_.negatives + 1);
            float** end = targets_.data();
            *end++ = outputs_[window.center];
            for (size_t count = 0; count < model_.negatives; ++count) {
                *end = outputs_[n_words + random_.below(n_noise)];
                end += *end != targets_[0];
            }
            predict(context_.view(), {targets_.data(), end}, nullptr, rate);
        }
    }

private:
    Buffer<float*> inputs_, outputs_;  // the copies for `words_`
    Buffer<float*> context_, targets_;
};

// Skip-gram, where a word's vector is the mean of its own row and those of its character n-grams.
class FastText : public Word2VecSteps {
public:
    FastText(const Word2Vec& model, Random random, ThreadPool& pool)
        : Word2VecSteps(model, random, pool), means_(aligned_floats(scratch_, 2 * ring() * stride_)) {}

    // Trains on the tokens at [first, last) of the corpus.
    void train(size_t first, size_t last, float rate) {
        words_.clear();
        subsample(first, last, [&](size_t start, size_t begin, size_t end) { train_text(start, begin, end, rate); });
    }

private:
    size_t ring() const { return 2 * model_.window + 1; }

    void train_text(size_t start, size_t begin, size_t end, float rate) {
        const size_t window = model_.window;
        size_t entered = start, left = start;
        draw_targets(words_[begin], next_targets_);
        for (size_t center = begin; center < end; ++center) {
            for (; left + window < center; ++left) leave(left);
            for (; entered < std::min(center + window + 1, words_.size()); ++entered) enter(entered);
            std::swap(targets_, next_targets_);
            if (center + 1 < end) draw_targets(words_[center + 1], next_targets_);

            const size_t radius = 1 + random_.below(window);
            context_.clear();
            for (size_t at = center - std::min(center - start, radius); at < std::min(center + radius + 1, entered);
                 ++at)
                if (at != center) context_.push_back(vector_at(at));
            predict(context_.view(), targets_.view(), nullptr, rate);
        }
        for (; left < entered; ++left) leave(left);
    }

    // Targets are drawn one step early, so that their rows are prefetched during the current step.
    void draw_targets(uint32_t word, Buffer<float*>& targets) {
        targets.clear();
        for (size_t index = 0; index <= model_.negatives; ++index) {
            const uint32_t target = index == 0 ? word : model_.noise.draw(random_);
            if (index > 0 && target == word) continue;
            model_.outputs.prefetch_row(target);
            targets.push_back(model_.outputs.row(target));
        }
    }

    // A word's mean is formed once as it enters the window and trained there; when it leaves, each of its rows moves
    // as far as the mean did.
    float* vector_at(size_t at) { return means_ + at % ring() * 2 * stride_; }

    std::span<float* const> part_rows(size_t at) {
        rows_.clear();
        for (const uint32_t row : model_.parts->row(words_[at])) rows_.push_back(model_.inputs.row(row));
        return rows_.view();
    }

    void enter(size_t at) {
        average(part_rows(at), vector_at(at));
        if (at + 1 < words_.size())
            for (const uint32_t row : model_.parts->row(words_[at + 1])) model_.inputs.prefetch_row(row);
    }

    void leave(size_t at) { apply_move(vector_at(at), part_rows(at)); }

    Buffer<float> scratch_;
    float* means_;
    Buffer<float*> context_, rows_, targets_, next_targets_;
};

// CBOW. One step is too small to keep a core busy, so several are batched and share their negative samples. They are
// far apart in the corpus, since sharing among neighbors gives worse vectors.
class Cbow : public Word2VecSteps {
public:
    Cbow(const Word2Vec& model, Random random, ThreadPool& pool) : Word2VecSteps(model, random, pool) { draw_noise(); }

    // Trains on the tokens at [first, last) of the corpus.
    void train(size_t first, size_t last, float rate) {
        list_windows(first, last);
        const size_t spacing = (windows_.size() + lanes - 1) / lanes;
        for (size_t at = 0; at < spacing; ++at) step(at, spacing, rate);
    }

private:
    static constexpr size_t lanes = 8;

    void step(size_t first, size_t spacing, float rate) {
        float *means[lanes], *positives[lanes], *mean = aligned_floats(means_, lanes * 2 * stride_);
        size_t count = 0;
        for (size_t at = first; at < windows_.size(); at += spacing, mean += 2 * stride_) {
            const Window& window = windows_[at];
            model_.outputs.prefetch_row(words_[std::min(window.center + 1, words_.size() - 1)]);
            model_.inputs.prefetch_row(words_[std::min(window.center + model_.window + 1, words_.size() - 1)]);
            Buffer<float*>& context = contexts_[count];
            context.resize(window.last - window.first - 1);
            for (size_t position = window.first; position + 1 < window.last; ++position)
                context[position - window.first] = model_.inputs.row(words_[position + (position >= window.center)]);
            average(context.view(), means[count] = mean);
            positives[count++] = model_.outputs.row(words_[window.center]);
        }
        std::swap(targets_, next_targets_);
        draw_noise();
        predict({means, count}, targets_.view(), positives, rate);
        for (size_t lane = 0; lane < count; ++lane) apply_move(means[lane], contexts_[lane].view());
    }

    // Negatives are drawn one step early, so that their rows are prefetched during the current step.
    void draw_noise() {
        next_targets_.resize(model_.negatives + 1);
        next_targets_[0] = nullptr;
        for (size_t at = 1; at <= model_.negatives; ++at) {
            const uint32_t word = model_.noise.draw(random_);
            model_.outputs.prefetch_row(word);
            next_targets_[at] = model_.outputs.row(word);
        }
    }

    Buffer<float> means_;
    Buffer<float*> contexts_[lanes], targets_, next_targets_;
};

// The chunks of the corpus that begin at `starts`, with the learning rate falling from `first_rate` to `last_rate`.
struct Schedule {
    template <class Trainer, class... Arguments>
    void train(Trainer& trainer, size_t chunk, Arguments&&... arguments) const {
        const size_t first = std::min(size_t(starts[chunk]), tokens);
        trainer.train(first, first + std::min(chunk_size, tokens - first),
                      std::lerp(first_rate, last_rate, float(chunk) / float(starts.size())), arguments...);
    }

    std::span<const int64_t> starts;
    size_t chunk_size, tokens;
    float first_rate, last_rate;
    uint64_t seed;
};

// Trains `shards` chunks at a time. Returns each chunk's loss.
inline std::vector<Loss> train_in_rounds(const Word2Vec& model, const Schedule& schedule, size_t shards,
                                         ThreadPool& pool) {
    RowCopies inputs(model.inputs, shards, pool), outputs(model.outputs, shards, pool);
    PerWorker<SkipGram> trainers(pool.size());
    std::vector<Loss> losses(schedule.starts.size());
    for (size_t done = 0; done < losses.size(); done += shards, pool.poll()) {
        const size_t count = std::min(shards, losses.size() - done), parts = pool.threads_for(count, 1);
        pool.for_each(count, [&](size_t shard, size_t worker) {
            SkipGram& trainer = trainers.of(worker, model, std::ref(pool));
            schedule.train(trainer, done + shard, Random(schedule.seed, done + shard), inputs, outputs, shard, worker);
            losses[done + shard] = trainer.take_loss();
        });
        pool.for_each(parts, [&](size_t part, size_t worker) {
            inputs.merge(count, part, parts, worker);
            outputs.merge(count, part, parts, worker);
        });
    }
    return losses;
}

// Returns each thread's loss.
template <class Trainer>
std::vector<Loss> train_without_locks(const Word2Vec& model, const Schedule& schedule, ThreadPool& pool) {
    std::vector<Loss> losses(pool.threads_for(schedule.starts.size(), 8));
    std::atomic<size_t> next{0};
    pool.for_each(losses.size(), [&](size_t part, size_t) {
        Trainer trainer(model, Random(schedule.seed, part), pool);
        for (size_t chunk; (chunk = next++) < schedule.starts.size();) schedule.train(trainer, chunk);
        losses[part] = trainer.take_loss();
    });
    return losses;
}

inline Loss train_word2vec(const Word2Vec& model, const Schedule& schedule, size_t shards, ThreadPool& pool) {
    Loss total{0, 0};
    for (const auto& [loss, predictions] : model.cbow    ? train_without_locks<Cbow>(model, schedule, pool)
                                           : model.parts ? train_without_locks<FastText>(model, schedule, pool)
                                                         : train_in_rounds(model, schedule, shards, pool))
        total = {total.first + loss, total.second + predictions};
    return total;
}

// Appends the buckets of the character n-grams of "<word>", hashed exactly as fastText hashes them.
inline void append_char_ngrams(std::string_view word, size_t shortest, size_t longest, uint32_t buckets,
                               Buffer<uint32_t>& out) {
    const std::string text = std::string("<").append(word).append(">");
    const auto continues = [&](size_t at) { return at < text.size() && (text[at] & 0xC0) == 0x80; };
    for (size_t first = 0; first < text.size(); ++first) {
        if (continues(first)) continue;
        uint32_t hash = 2166136261;
        for (size_t at = first, length = 1; at < text.size() && length <= longest; ++length) {
            // FNV-1a, except that fastText extends the sign of each byte.
            do hash = (hash ^ uint32_t(int8_t(text[at++]))) * 16777619;
            while (continues(at));
            const bool bracket_alone = length == 1 && (first == 0 || at == text.size());
            if (length >= shortest && !bracket_alone) out.push_back(hash % buckets);
        }
    }
}

}  // namespace lexarray
