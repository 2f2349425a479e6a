// The loops that have one version for each instruction set, and the choice among them. The files that define them are
// compiled with their own processor flags. They therefore use nothing from the standard library: the linker could share
// such code with, and so run it on, a processor that lacks those instructions.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace lexarray::simd {

// In an ASCII table: this byte needs the scalar path.
constexpr uint8_t slow_byte = 0xFE;
// How many items past the end of a buffer of ours a kernel may read or write.
constexpr size_t overshoot = 128;
// Rows of word vectors are padded with zeros to a multiple of this.
constexpr size_t row_multiple = 16;
// The most rows that one `negative_sampling` step takes.
constexpr size_t max_inputs = 16, max_outputs = 6;

struct NegativeSamplingStep {
    float* const* inputs;
    size_t input_count;
    float* const* outputs;
    size_t output_count;
    bool first_is_positive;   // all other outputs are negative samples
    float* const* positives;  // if not null, each input's own positive output, never its negative
    size_t stride;
    float rate;
};

struct TableRows {
    const uint8_t* const* rows;
    const float* weights;
    size_t count, dimensions;
    size_t cell_bytes;  // 4 for float32, 2 for float16, 1 for int8
};

struct TrainingKernels {
    // One gradient step of the logistic loss over every pair of an input and an output row.
    // Writes exp(loss) of each input, so that the caller can take one logarithm for many.
    void (*negative_sampling)(const NegativeSamplingStep& step, double* exp_losses);

    // Writes two consecutive copies of the rows' mean: one to train, and one to remember the starting value.
    void (*average)(float* const* rows, size_t count, size_t stride, float* mean);
    // Adds to each row the change of such a mean since `average`, and overwrites the mean with that change.
    void (*apply_move)(float* mean, float* const* rows, size_t count, size_t stride);

    // Adds the changes of its trained copies to a row. The more they agree, the less of their sum is added, since each
    // then made the same correction. `sum` is scratch.
    void (*merge_copies)(float* row, float* const* copies, size_t count, size_t stride, float* sum);

    // One AdaGrad step of weight * (word . context - target)^2 / 2; returns the difference. Each row
    // is followed by its sums of squared gradients. `trainable` is 1 for cells that move, else 0.
    float (*glove_step)(float* word, float* context, const float* word_trainable, const float* context_trainable,
                        size_t stride, float target, float weight, float rate);

    // For rows of `row_multiple` floats. The first writes the sum of rows[ids[at]] * values[at].
    // The second adds move * values[at] to each of those rows.
    void (*weighted_sum)(const float* rows, const uint32_t* ids, const float* values, size_t size, float* sum);
    void (*weighted_move)(float* rows, const uint32_t* ids, const float* values, size_t size, const float* move);

    // Writes the sum of the rows times their weights.
    void (*sum_table_rows)(const TableRows& table, float* sum);
};

// c = a b, or c += a b. The number of columns is a multiple of `row_multiple`.
struct Product {
    size_t rows, columns, depth;
    const float* a;
    size_t a_row_stride, a_column_stride;
    const float* b;
    size_t b_stride;
    float* c;
    size_t c_stride;
    bool accumulates;
};

using Multiply = void (*)(const Product& product);

// An LSTM's record of one token has these parts of `units` floats: PyTorch's four gates, the cell and the state.
constexpr size_t lstm_cell = 4, lstm_state = 5, lstm_parts = 6;

struct LstmGradients {
    const float* state;
    float* cell;       // replaced by that of the previous cell
    float* gates;      // written
    float* projected;  // added to
};

struct NetworkKernels {
    Multiply multiply, multiply_bfloat16;  // the second rounds its operands, where that is faster

    // Completes a record whose gates hold the recurrent product.
    void (*lstm_forward)(const float* projected, const float* previous, size_t units, float* record);
    void (*lstm_backward)(const float* record, const float* previous, size_t units, const LstmGradients& by);

    // Max pooling of a + b + c, and its gradient.
    void (*update_maxima)(const float* a, const float* b, const float* c, size_t size, int32_t position, float* maxima,
                          int32_t* positions);
    void (*add_at_maxima)(const float* gradients, const int32_t* positions, size_t size, int32_t position, float* sums);
};

struct Kernels {
    const char* name;

    // Writes table[byte] up to the first byte that is slow or not ASCII. Returns the number of bytes mapped.
    size_t (*map_ascii)(const uint8_t* from, size_t size, const uint8_t* table, uint8_t* to);

    // Lists the positions in [first, last) where a run of gap bytes starts or ends. Unless only gap
    // bytes follow, the range is a multiple of 64 long. bytes[first - 1] is read too.
    size_t (*find_edges)(const uint8_t* bytes, size_t first, size_t last, uint32_t* edges);

    // Lists the positions in [first, last) that have a space after a visible character or, `with_punctuation`, a line
    // feed or one of !"#$%&()*+,-./:;? after a letter. Any byte outside ASCII counts as a letter. Unless only zero
    // bytes follow, the range is a multiple of 64 long. bytes[first - 1] is read too.
    size_t (*find_chunks)(const uint8_t* bytes, size_t first, size_t last, bool with_punctuation, uint32_t* starts);

    // Sorts up to `longest_sort` ids; returns whichever of the two buffers holds the result.
    uint32_t* (*sort)(uint32_t* ids, size_t size, uint32_t* spare);
    size_t longest_sort;

    // Lists each position `at` below `size` where ids[at] differs from ids[at + 1] in one of the `bits`.
    size_t (*find_changes)(const uint32_t* ids, size_t size, uint32_t bits, uint32_t* positions);

    TrainingKernels training;
    NetworkKernels networks;
};

extern const Kernels portable, sse2, avx2, avx512, neon;

// The versions this processor can run, fastest first, ending in a null pointer.
const Kernels* const* available();
const Kernels& active();
void activate(const Kernels& kernels);

}  // namespace lexarray::simd
