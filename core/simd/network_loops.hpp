// The kernels of the neural layers, written once for all instruction sets. `F` is as for float_loops.hpp, with
// `registers` and `power_of_two`, which moves the low bits of each float into its exponent.
#pragma once

#include "simd/kernels.hpp"

namespace lexarray::simd {
namespace {

// Plain loops, which the compiler vectorizes with the including file's flags.
inline void update_maxima(const float* __restrict a, const float* __restrict b, const float* __restrict c, size_t size,
                          int32_t position, float* __restrict maxima, int32_t* __restrict positions) {
    for (size_t at = 0; at < size; ++at) {
        const float value = a[at] + b[at] + c[at], best = maxima[at];
        const int32_t is_better = -int32_t(value > best);
        positions[at] = (position & is_better) | (positions[at] & ~is_better);
        maxima[at] = value > best ? value : best;
    }
}

inline void add_at_maxima(const float* __restrict gradients, const int32_t* __restrict positions, size_t size,
                          int32_t position, float* __restrict sums) {
    for (size_t at = 0; at < size; ++at) sums[at] += gradients[at] * float(positions[at] == position);
}

template <class F>
struct Networks {
    using Vector = typename F::Vector;
    static constexpr size_t tile_rows = 6, tile_vectors = F::registers / 8;  // so that a tile stays in registers

    template <size_t Rows, size_t Vectors>
    static void multiply_tile(const Product& p, size_t row, size_t column) {
        if constexpr (Rows > 1)
            if (p.rows - row < Rows) return multiply_tile<Rows - 1, Vectors>(p, row, column);
        const size_t a_row = p.a_row_stride, a_column = p.a_column_stride, b_row = p.b_stride, c_row = p.c_stride;
        const float *a = p.a + row * a_row, *b = p.b + column;
        float* const c = p.c + row * c_row + column;
        Vector sums[Rows][Vectors], factors[Vectors];
        for (size_t i = 0; i < Rows; ++i)
            for (size_t j = 0; j < Vectors; ++j) sums[i][j] = F::all(0);
        for (size_t k = p.depth; k > 0; --k, a += a_column, b += b_row) {
            for (size_t j = 0; j < Vectors; ++j) factors[j] = F::load(b + j * F::lanes);
            for (size_t i = 0; i < Rows; ++i) {
                const Vector value = F::all(a[i * a_row]);
                for (size_t j = 0; j < Vectors; ++j) sums[i][j] = F::multiply_add(value, factors[j], sums[i][j]);
            }
        }
        if (p.accumulates)
            for (size_t i = 0; i < Rows; ++i)
                for (size_t j = 0; j < Vectors; ++j)
                    sums[i][j] = F::add(sums[i][j], F::load(c + i * c_row + j * F::lanes));
        for (size_t i = 0; i < Rows; ++i)
            for (size_t j = 0; j < Vectors; ++j) F::store(c + i * c_row + j * F::lanes, sums[i][j]);
    }

    static void multiply(const Product& p) {
        size_t column = 0;
        for (; column + tile_vectors * F::lanes <= p.columns; column += tile_vectors * F::lanes)
            for (size_t row = 0; row < p.rows; row += tile_rows) multiply_tile<tile_rows, tile_vectors>(p, row, column);
        for (; column < p.columns; column += F::lanes)
            for (size_t row = 0; row < p.rows; row += tile_rows) multiply_tile<tile_rows, 1>(p, row, column);
    }

    static Vector subtract(Vector a, Vector b) { return F::multiply_add(b, F::all(-1), a); }

    // 1 / (1 + exp(-scale * x)), as precise as a float. Adding `rounder` leaves the biased exponent in the low bits.
    static Vector sigmoid(Vector x, float scale = 1) {
        constexpr float log2e = 1.442695041f, rounder = 12582912.0f + 127;
        const Vector exponent = F::clamp(F::multiply(x, F::all(-scale * log2e)), F::all(-40), F::all(40));
        const Vector rounded = F::add(exponent, F::all(rounder));
        const Vector rest = subtract(exponent, F::add(rounded, F::all(-rounder)));
        const float terms[] = {1.333355815e-3f, 9.618129108e-3f, 5.550410866e-2f, 0.2402265070f, 0.6931471806f, 1.0f};
        Vector power = F::all(1.540353039e-4f);  // the Taylor series of 2^rest
        for (const float term : terms) power = F::multiply_add(power, rest, F::all(term));
        return F::divide(F::all(1), F::multiply_add(power, F::power_of_two(rounded), F::all(1)));
    }

    static Vector tanh(Vector x) { return F::multiply_add(sigmoid(x, 2), F::all(2), F::all(-1)); }

    static void lstm_forward(const float* projected, const float* previous, size_t units, float* record) {
        for (size_t at = 0; at < units; at += F::lanes) {
            Vector gates[4];
            for (size_t gate = 0; gate < 4; ++gate) {
                const Vector sum = F::add(F::load(record + gate * units + at), F::load(projected + gate * units + at));
                F::store(record + gate * units + at, gates[gate] = gate == 2 ? tanh(sum) : sigmoid(sum));
            }
            const Vector added = F::multiply(gates[0], gates[2]);
            F::store(record + lstm_cell * units + at,
                     F::multiply_add(gates[1], F::load(previous + lstm_cell * units + at), added));
        }
        // A loop of its own, so that each has a short chain of dependent operations.
        for (size_t at = 0; at < units; at += F::lanes)
            F::store(record + lstm_state * units + at,
                     F::multiply(F::load(record + 3 * units + at), tanh(F::load(record + lstm_cell * units + at))));
    }

    static void lstm_backward(const float* record, const float* previous, size_t units, const LstmGradients& by) {
        const Vector one = F::all(1);
        const auto sigmoid_slope = [&](Vector value) { return F::multiply(value, subtract(one, value)); };
        const auto tanh_slope = [&](Vector value) { return subtract(one, F::multiply(value, value)); };
        for (size_t at = 0; at < units; at += F::lanes) {
            const auto part = [&](const float* of, size_t index) { return F::load(of + index * units + at); };
            const Vector input = part(record, 0), forget = part(record, 1), candidate = part(record, 2);
            const Vector output = part(record, 3), squashed = tanh(part(record, lstm_cell));
            const Vector state = F::load(by.state + at);
            const Vector cell =
                F::multiply_add(F::multiply(state, output), tanh_slope(squashed), F::load(by.cell + at));
            F::store(by.cell + at, F::multiply(cell, forget));
            const Vector gates[] = {F::multiply(F::multiply(cell, candidate), sigmoid_slope(input)),
                                    F::multiply(F::multiply(cell, part(previous, lstm_cell)), sigmoid_slope(forget)),
                                    F::multiply(F::multiply(cell, input), tanh_slope(candidate)),
                                    F::multiply(F::multiply(state, squashed), sigmoid_slope(output))};
            for (size_t gate = 0; gate < 4; ++gate) {
                F::store(by.gates + gate * units + at, gates[gate]);
                F::store(by.projected + gate * units + at, F::add(part(by.projected, gate), gates[gate]));
            }
        }
    }

    static constexpr NetworkKernels kernels(Multiply multiply_bfloat16 = multiply) {
        return {multiply, multiply_bfloat16, lstm_forward, lstm_backward, update_maxima, add_at_maxima};
    }
};

}  // namespace
}  // namespace lexarray::simd
