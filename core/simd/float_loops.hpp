// The floating-point kernels, written once for all instruction sets. Each including file compiles a private copy. `F`
// supplies: Vector, lanes, all, load, store, add, multiply, multiply_add, divide, clamp, inverse_root and sum.
#pragma once

#include <string.h>
#include "simd/kernels.hpp"

namespace lexarray::simd {
namespace {

// The sums of table rows are plain loops, which the compiler vectorizes with the including file's flags.
inline float to_float(float cell) { return cell; }
inline float to_float(int8_t cell) { return float(cell); }

// Converts a float16 without a branch, and without a subnormal float, which is slow on some processors.
inline float to_float(uint16_t cell) {
    const uint32_t exponent = cell & 0x7C00u, is_subnormal = 0u - (exponent == 0),
                   is_infinite = 0u - (exponent == 0x7C00u);
    uint32_t bits = ((cell & 0x7FFFu) << 13) + (112u << 23) + (is_subnormal & 1u << 23) + (is_infinite & 112u << 23);
    uint32_t lead = is_subnormal & 113u << 23;  // the leading 1 that a subnormal lacks
    bits |= (cell & 0x8000u) << 16;
    lead |= (cell & 0x8000u) << 16;
    float value, excess;
    memcpy(&value, &bits, 4);
    memcpy(&excess, &lead, 4);
    return value - excess;
}

// Eight rows at a time, so that their cache misses overlap and the sum is seldom stored.
template <class Cell>
void sum_cells(const TableRows& table, float* __restrict sum) {
    constexpr size_t ways = 8;
    memset(sum, 0, table.dimensions * sizeof(float));
    for (size_t first = 0; first < table.count; first += ways) {
        const Cell* rows[ways];
        float weights[ways];
        for (size_t way = 0; way < ways; ++way) {
            const bool exists = first + way < table.count;
            rows[way] = reinterpret_cast<const Cell*>(table.rows[exists ? first + way : first]);
            weights[way] = exists ? table.weights[first + way] : 0;
        }
        for (size_t at = 0; at < table.dimensions; ++at) {
            float part = sum[at];
            for (size_t way = 0; way < ways; ++way) part += to_float(rows[way][at]) * weights[way];
            sum[at] = part;
        }
    }
}

inline void sum_table_rows(const TableRows& table, float* sum) {
    if (table.cell_bytes == 4) return sum_cells<float>(table, sum);
    table.cell_bytes == 2 ? sum_cells<uint16_t>(table, sum) : sum_cells<int8_t>(table, sum);
}

template <class F>
struct Training {
    using Vector = typename F::Vector;

    // exp(x) as exp(x / 64)^64, good to five digits. Past +-16 a sigmoid is flat in float32 anyway.
    static Vector exponential(Vector x) {
        x = F::multiply(F::clamp(x, F::all(-16), F::all(16)), F::all(1.0f / 64));
        Vector power = F::all(1.0f / 120);
        const float terms[] = {1.0f / 24, 1.0f / 6, 0.5f, 1.0f, 1.0f};
        for (const float term : terms) power = F::multiply_add(power, x, F::all(term));
        for (int squaring = 0; squaring < 6; ++squaring) power = F::multiply(power, power);
        return power;
    }

    // With the number of outputs fixed, they and their gradients stay in registers.
    template <size_t Outputs = max_outputs>
    static void negative_sampling_any(const NegativeSamplingStep& step, double* exp_losses) {
        if constexpr (Outputs > 1)
            if (step.output_count < Outputs) return negative_sampling_any<Outputs - 1>(step, exp_losses);
        if (step.positives && step.first_is_positive) return negative_sampling<Outputs, true>(step, exp_losses);
        negative_sampling<Outputs, false>(step, exp_losses);
    }

    // With `OwnPositive`, each input has its own first output, in `step.positives`.
    template <size_t Outputs, bool OwnPositive>
    static void negative_sampling(const NegativeSamplingStep& step, double* exp_losses) {
        const size_t inputs = step.input_count, stride = step.stride, pairs = inputs * Outputs;
        const float first_sign = step.first_is_positive ? -1.0f : 1.0f;
        float* outputs[Outputs];
        for (size_t out = 0; out < Outputs; ++out) outputs[out] = step.outputs[out];

        // A pair's loss is log(1 + exp(margin)).
        float margins[max_inputs * max_outputs + F::lanes], odds[max_inputs * max_outputs + F::lanes];
        for (size_t in = 0; in < inputs; ++in) {
            if (OwnPositive) outputs[0] = step.positives[in];
            Vector sums[Outputs];
            for (Vector& sum : sums) sum = F::all(0);
            for (size_t cell = 0; cell < stride; cell += F::lanes) {
                const Vector input = F::load(step.inputs[in] + cell);
                for (size_t out = 0; out < Outputs; ++out)
                    sums[out] = F::multiply_add(input, F::load(outputs[out] + cell), sums[out]);
            }
            for (size_t out = 0; out < Outputs; ++out) margins[in * Outputs + out] = F::sum(sums[out]);
            margins[in * Outputs] *= first_sign;
            for (size_t out = OwnPositive; step.positives && out < Outputs; ++out)
                if (outputs[out] == step.positives[in]) margins[in * Outputs + out] = -16;
        }
        F::store(margins + pairs, F::all(0));
        float* const moves = margins;
        for (size_t pair = 0; pair < pairs; pair += F::lanes) {
            const Vector power = exponential(F::load(margins + pair)), total = F::add(power, F::all(1));
            F::store(odds + pair, total);
            F::store(moves + pair, F::divide(F::multiply(power, F::all(-step.rate)), total));
        }
        for (size_t in = 0; in < inputs; ++in) {
            moves[in * Outputs] *= first_sign;
            double product = 1;
            for (size_t out = 0; out < Outputs; ++out) product *= odds[in * Outputs + out];
            exp_losses[in] = product;
        }

        for (size_t cell = 0; cell < stride; cell += F::lanes) {
            Vector before[Outputs], change[Outputs];
            for (size_t out = 0; out < Outputs; ++out) {
                before[out] = F::load(outputs[out] + cell);
                change[out] = F::all(0);
            }
            for (size_t in = 0; in < inputs; ++in) {
                float* const address = step.inputs[in] + cell;
                const Vector input = F::load(address);
                Vector moved = input;
                if (OwnPositive) {
                    const Vector move = F::all(moves[in * Outputs]), positive = F::load(step.positives[in] + cell);
                    moved = F::multiply_add(move, positive, moved);
                    F::store(step.positives[in] + cell, F::multiply_add(move, input, positive));
                }
                for (size_t out = OwnPositive; out < Outputs; ++out) {
                    const Vector move = F::all(moves[in * Outputs + out]);
                    moved = F::multiply_add(move, before[out], moved);
                    change[out] = F::multiply_add(move, input, change[out]);
                }
                F::store(address, moved);
            }
            // Loaded again, since one row may occur twice among the outputs.
            for (size_t out = OwnPositive; out < Outputs; ++out)
                F::store(outputs[out] + cell, F::add(F::load(outputs[out] + cell), change[out]));
        }
    }

    // These two loop over a row's cells innermost, since the processor can predict that loop's constant length.
    static void average(float* const* rows, size_t count, size_t stride, float* mean) {
        const Vector scale = F::all(1.0f / float(count));
        for (size_t cell = 0; cell < stride; cell += F::lanes)
            F::store(mean + cell, F::multiply(F::load(rows[0] + cell), scale));
        for (size_t row = 1; row < count; ++row) {
            const float* const cells = rows[row];
            for (size_t cell = 0; cell < stride; cell += F::lanes)
                F::store(mean + cell, F::multiply_add(F::load(cells + cell), scale, F::load(mean + cell)));
        }
        for (size_t cell = 0; cell < stride; cell += F::lanes) F::store(mean + stride + cell, F::load(mean + cell));
    }

    static void apply_move(float* mean, float* const* rows, size_t count, size_t stride) {
        for (size_t cell = 0; cell < stride; cell += F::lanes)
            F::store(mean + cell, F::multiply_add(F::load(mean + stride + cell), F::all(-1), F::load(mean + cell)));
        for (size_t row = 0; row < count; ++row) {
            float* const cells = rows[row];
            for (size_t cell = 0; cell < stride; cell += F::lanes)
                F::store(cells + cell, F::add(F::load(cells + cell), F::load(mean + cell)));
        }
    }

    static void merge_copies(float* row, float* const* copies, size_t count, size_t stride, float* sum) {
        if (count == 1) {
            for (size_t cell = 0; cell < stride; cell += F::lanes) F::store(row + cell, F::load(copies[0] + cell));
            return;
        }
        Vector squares = F::all(0), sum_squares = F::all(0);
        for (size_t at = 0; at < count; ++at)
            for (size_t cell = 0; cell < stride; cell += F::lanes) {
                const Vector change = F::multiply_add(F::load(row + cell), F::all(-1), F::load(copies[at] + cell));
                squares = F::multiply_add(change, change, squares);
                F::store(sum + cell, at == 0 ? change : F::add(F::load(sum + cell), change));
            }
        for (size_t cell = 0; cell < stride; cell += F::lanes)
            sum_squares = F::multiply_add(F::load(sum + cell), F::load(sum + cell), sum_squares);
        // Any number of equal changes count as two, which is the most that cannot diverge.
        const float allowed = 2 * F::sum(squares), found = F::sum(sum_squares);
        const Vector scale = F::all(found > allowed ? allowed / found : 1);
        for (size_t cell = 0; cell < stride; cell += F::lanes)
            F::store(row + cell, F::multiply_add(F::load(sum + cell), scale, F::load(row + cell)));
    }

    static float glove_step(float* word, float* context, const float* word_trainable, const float* context_trainable,
                            size_t stride, float target, float weight, float rate) {
        Vector products = F::all(0);
        for (size_t cell = 0; cell < stride; cell += F::lanes)
            products = F::multiply_add(F::load(word + cell), F::load(context + cell), products);
        const float difference = F::sum(products) - target;
        const Vector slope = F::clamp(F::all(weight * difference), F::all(-100), F::all(100));
        const auto descend = [&](float* address, Vector value, Vector gradient) {
            const Vector squares = F::multiply_add(gradient, gradient, F::load(address + stride));
            F::store(address + stride, squares);
            F::store(address, F::multiply_add(F::multiply(gradient, F::all(-rate)), F::inverse_root(squares), value));
        };
        for (size_t cell = 0; cell < stride; cell += F::lanes) {
            const Vector w = F::load(word + cell), c = F::load(context + cell);
            descend(word + cell, w, F::multiply(slope, F::multiply(c, F::load(word_trainable + cell))));
            descend(context + cell, c, F::multiply(slope, F::multiply(w, F::load(context_trainable + cell))));
        }
        return difference;
    }

    static constexpr size_t parts = row_multiple / F::lanes;

    static void weighted_sum(const float* rows, const uint32_t* ids, const float* values, size_t size, float* sum) {
        // Separate sums, so that an addition need not wait for the one before.
        constexpr size_t ways = parts < 4 ? 4 : 2;
        Vector sums[ways][parts];
        for (auto& way : sums)
            for (Vector& part : way) part = F::all(0);
        const auto add = [&](Vector* to, size_t at) {
            const float* const row = rows + ids[at] * row_multiple;
            for (size_t part = 0; part < parts; ++part)
                to[part] = F::multiply_add(F::load(row + part * F::lanes), F::all(values[at]), to[part]);
        };
        size_t at = 0;
        for (; at + ways <= size; at += ways)
            for (size_t way = 0; way < ways; ++way) add(sums[way], at + way);
        for (; at < size; ++at) add(sums[0], at);
        for (size_t part = 0; part < parts; ++part) {
            for (size_t way = 1; way < ways; ++way) sums[0][part] = F::add(sums[0][part], sums[way][part]);
            F::store(sum + part * F::lanes, sums[0][part]);
        }
    }

    static void weighted_move(float* rows, const uint32_t* ids, const float* values, size_t size, const float* move) {
        Vector moves[parts];
        for (size_t part = 0; part < parts; ++part) moves[part] = F::load(move + part * F::lanes);
        for (size_t at = 0; at < size; ++at) {
            float* const row = rows + ids[at] * row_multiple;
            const Vector value = F::all(values[at]);
            for (size_t part = 0; part < parts; ++part)
                F::store(row + part * F::lanes, F::multiply_add(moves[part], value, F::load(row + part * F::lanes)));
        }
    }

    static constexpr TrainingKernels kernels{
        negative_sampling_any<>, average,       apply_move, merge_copies, glove_step, weighted_sum,
        weighted_move,           sum_table_rows};
};

}  // namespace
}  // namespace lexarray::simd
