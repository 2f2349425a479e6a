#include "bindings/module.hpp"
#include "vectors/glove.hpp"
#include "vectors/mean_pooling.hpp"
#include "vectors/word2vec.hpp"
#include "words/text.hpp"

namespace lexarray {

static Matrix matrix_of(const Array2d<float>& grid) { return {grid.data(), grid.shape(0), grid.shape(1)}; }

void bind_vectors(nb::module_& module) {
    module.def("char_ngrams", [](const nb::bytes& packed, size_t shortest, size_t longest, uint32_t buckets) {
        reject_if(buckets == 0, "the number of buckets is 0");
        IdRows rows;
        for_each_packed(view(packed), [&](std::string_view word) {
            append_char_ngrams(word, shortest, longest, buckets, rows.values);
            rows.end_row();
        });
        return to_python(rows.values, rows.offsets);
    });

    const auto word2vec = [](const RowArrays& corpus, const Array2d<float>& inputs, const Array2d<float>& outputs,
                             const std::optional<RowArrays>& parts, const Vector<double>& keep,
                             const Vector<double>& noise, size_t window, size_t negatives, bool cbow,
                             const Offsets& starts, size_t chunk_size, size_t shards, float first_rate, float last_rate,
                             uint64_t seed, size_t threads) {
        const size_t words = outputs.shape(0);
        const Matrix in = matrix_of(inputs), out = matrix_of(outputs);
        const Word2Vec model{view(corpus), in,        out, view(parts), view(keep), AliasSampler(view(noise)),
                             window,       negatives, cbow};
        reject_if(words == 0 || window == 0 || shards == 0 || (cbow && parts) || keep.size() != words ||
                      noise.size() != words || in.stride != out.stride ||
                      (parts ? model.parts->rows() : in.rows) != words,
                  "the arrays do not fit one vocabulary");
        if (parts) require_below(model.parts->values, in.rows);
        const Schedule schedule{view(starts), chunk_size, model.corpus.values.size(), first_rate, last_rate, seed};
        return run_released(threads, train_word2vec, model, schedule, shards);
    };
    module.def("train_word2vec", word2vec, "corpus"_a, "inputs"_a.noconvert(), "outputs"_a.noconvert(),
               "parts"_a.none(), "keep"_a, "noise"_a, "window"_a, "negatives"_a, "cbow"_a, "starts"_a, "chunk_size"_a,
               "shards"_a, "first_rate"_a, "last_rate"_a, "seed"_a, "threads"_a);

    module.def(
        "mean_table_rows", [](const RowArrays& texts, size_t max_tokens, const Ids& rows, const Vector<float>& weights,
                              const Array2d<const uint8_t>& table, size_t cell_bytes, size_t threads) {
            const bool is_typed = cell_bytes == 1 || cell_bytes == 2 || cell_bytes == 4;
            const bool is_aligned =
                is_typed && (table.shape(1) | reinterpret_cast<uintptr_t>(table.data())) % cell_bytes == 0;
            reject_if(!is_aligned || rows.size() != weights.size(), "the arrays do not fit one table");
            const size_t dimensions = table.shape(1) / cell_bytes;
            const TokenRows model{table.data(), table.shape(0), dimensions, cell_bytes, view(rows), view(weights)};
            return to_python(run_released(threads, mean_table_rows, view(texts), max_tokens, model));
        });

    module.def("count_pairs", [](const RowArrays& corpus, size_t words, size_t window, uint64_t seed, size_t threads) {
        return to_numpy<uint32_t>(run_released(threads, count_pairs, view(corpus), words, window, seed));
    });
    const auto glove = [](const Vector<uint32_t>& pairs, const Offsets& blocks, bool mirrored,
                          const Array2d<float>& words, const Array2d<float>& contexts, size_t dimensions, float x_max,
                          float rate, size_t threads) {
        const Glove model{matrix_of(words), matrix_of(contexts), dimensions, x_max, rate};
        const std::span all(reinterpret_cast<const WordPair*>(pairs.data()), pairs.size() / 3);
        return run_released(threads, train_glove, model, all, view(blocks), mirrored);
    };
    module.def("train_glove", glove, "pairs"_a, "blocks"_a, "mirrored"_a, "words"_a.noconvert(),
               "contexts"_a.noconvert(), "dimensions"_a, "x_max"_a, "rate"_a, "threads"_a);
}

}  // namespace lexarray
