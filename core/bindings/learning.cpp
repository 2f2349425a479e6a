#include "bindings/module.hpp"
#include "learning/char_ngrams.hpp"
#include "learning/glove.hpp"
#include "learning/table_means.hpp"
#include "learning/word2vec.hpp"
#include "words/text.hpp"

namespace lexarray {
namespace {

Matrix matrix_of(const Grid<float>& grid) { return {grid.data(), grid.shape(0), grid.shape(1)}; }

}  // namespace

void bind_learning(nb::module_& module) {
    module.def("char_ngrams", [](const nb::bytes& packed, size_t shortest, size_t longest, uint32_t buckets) {
        if (buckets == 0) throw std::invalid_argument("no buckets");
        Buffer<uint32_t> values;
        Buffer<int64_t> offsets(1, 0);
        std::string_view rest(packed.c_str(), packed.size());
        for (size_t end; (end = rest.find(char(gap_byte))) != rest.npos; rest.remove_prefix(end + 1)) {
            append_char_ngrams(rest.substr(0, end), shortest, longest, buckets, values);
            offsets.push_back(int64_t(values.size()));
        }
        return std::pair(to_numpy<int32_t>(std::move(values)), to_numpy<int64_t>(std::move(offsets)));
    });

    using Pair = std::pair<Ids, Offsets>;
    module.def(
        "train_word2vec",
        [](const Pair& corpus, const Grid<float>& inputs, const Grid<float>& outputs, const std::optional<Pair>& parts,
           const Vector<double>& keep, const Vector<double>& noise, size_t window, size_t negatives, bool cbow,
           const Offsets& starts, size_t piece, float first_rate, float last_rate, uint64_t seed, size_t threads) {
            const size_t words = outputs.shape(0);
            const Word2Vec model{view_ragged(corpus.first, corpus.second),
                                 matrix_of(inputs),
                                 matrix_of(outputs),
                                 parts ? std::optional(view_ragged(parts->first, parts->second)) : std::nullopt,
                                 view(keep),
                                 Sampler(view(noise)),
                                 window,
                                 negatives,
                                 cbow};
            if (words == 0 || window == 0 || (cbow && parts) || keep.size() != words || noise.size() != words ||
                inputs.shape(1) != outputs.shape(1) || (parts ? model.parts->rows() : inputs.shape(0)) != words)
                throw std::invalid_argument("the arrays do not fit one vocabulary");
            if (parts) require_below(model.parts->values, inputs.shape(0));
            return released(threads, [&](Crew& crew) {
                return train_word2vec(model, view(starts), piece, first_rate, last_rate, seed, crew);
            });
        },
        "corpus"_a, "inputs"_a.noconvert(), "outputs"_a.noconvert(), "parts"_a.none(), "keep"_a, "noise"_a, "window"_a,
        "negatives"_a, "cbow"_a, "starts"_a, "piece"_a, "first_rate"_a, "last_rate"_a, "seed"_a, "threads"_a);

    module.def("mean_table_rows", [](const Pair& texts, size_t most, const Ids& rows, const Vector<float>& weights,
                                     const Grid<const uint8_t>& table, size_t cell_bytes, size_t threads) {
        const bool is_typed = cell_bytes == 1 || cell_bytes == 2 || cell_bytes == 4;
        if (!is_typed || (table.shape(1) | reinterpret_cast<uintptr_t>(table.data())) % cell_bytes ||
            rows.size() != weights.size())
            throw std::invalid_argument("the arrays do not fit one table");
        const TokenRows model{table.data(), table.shape(0), table.shape(1) / cell_bytes,
                              cell_bytes,   view_ids(rows), view(weights)};
        const Ragged ids = view_ragged(texts.first, texts.second);
        return to_numpy<float>(released(threads, [&](Crew& crew) { return mean_table_rows(ids, most, model, crew); }));
    });

    module.def("count_pairs", [](const Pair& corpus, size_t words, size_t window, uint64_t seed, size_t threads) {
        return to_numpy<uint32_t>(released(threads, [&](Crew& crew) {
            return count_pairs(view_ragged(corpus.first, corpus.second), words, window, seed, crew);
        }));
    });

    module.def(
        "train_glove",
        [](const Vector<uint32_t>& pairs, bool mirrored, const Grid<float>& words, const Grid<float>& contexts,
           size_t dimensions, float x_max, float rate, size_t threads) {
            const Glove model{matrix_of(words), matrix_of(contexts), dimensions, x_max, rate};
            const std::span all(reinterpret_cast<const WordPair*>(pairs.data()), pairs.size() / 3);
            return released(threads, [&](Crew& crew) { return train_glove(model, all, mirrored, crew); });
        },
        "pairs"_a, "mirrored"_a, "words"_a.noconvert(), "contexts"_a.noconvert(), "dimensions"_a, "x_max"_a, "rate"_a,
        "threads"_a);
}

}  // namespace lexarray
