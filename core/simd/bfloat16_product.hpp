// A matrix product with AVX-512's bfloat16 dot product, which multiplies twice as many numbers at once. The operands
// are rounded block by block, and the sums stay in float32.
#pragma once

#include <immintrin.h>

#include "simd/kernels.hpp"

namespace lexarray::simd {
namespace {

struct Bfloat16Product {
    static constexpr size_t block_rows = 96, block_pairs = 64, tile_rows = 6, lanes = 16;

    // Pairs of values that are adjacent in depth.
    struct Block {
        alignas(64) uint32_t a[block_rows * block_pairs], b[block_pairs * 4 * lanes];
        size_t pairs, a_row_stride, a_pair_stride;
    };

    // Packs `depth` rows of `width` floats as rows of pairs.
    static void interleave(const float* from, size_t stride, size_t depth, size_t width, uint32_t* to) {
        const auto rounded = [](const float* values) {
            return _mm512_add_epi32(_mm512_loadu_si512(values), _mm512_set1_epi32(0x8000));
        };
        for (size_t k = 0; k < depth; k += 2, from += 2 * stride)
            for (size_t at = 0; at < width; at += lanes, to += lanes) {
                const __m512i second = k + 1 < depth ? rounded(from + stride + at) : _mm512_setzero_si512();
                const __m512i first = _mm512_srli_epi32(rounded(from + at), 16);
                _mm512_store_si512(to, _mm512_mask_blend_epi16(0xAAAAAAAA, first, second));
            }
    }

    template <size_t Rows, size_t Vectors>
    [[gnu::target("avx512bf16")]] static void multiply_tile(const Block& block, size_t row, size_t rows, float* c,
                                                            size_t stride, bool accumulates) {
        if constexpr (Rows > 1)
            if (rows - row < Rows) return multiply_tile<Rows - 1, Vectors>(block, row, rows, c, stride, accumulates);
        const uint32_t *a = block.a + row * block.a_row_stride, *b = block.b;
        __m512 sums[Rows][Vectors];
        __m512i factors[Vectors];
        for (size_t i = 0; i < Rows; ++i)
            for (size_t j = 0; j < Vectors; ++j) {
                sums[i][j] = _mm512_setzero_ps();
                __builtin_prefetch(c + (row + i) * stride + j * lanes);
            }
        for (size_t k = block.pairs; k > 0; --k, a += block.a_pair_stride, b += Vectors * lanes) {
            for (size_t j = 0; j < Vectors; ++j) factors[j] = _mm512_load_si512(b + j * lanes);
            for (size_t i = 0; i < Rows; ++i) {
                const __m512i pair = _mm512_set1_epi32(int(a[i * block.a_row_stride]));
                for (size_t j = 0; j < Vectors; ++j)
                    sums[i][j] = _mm512_dpbf16_ps(sums[i][j], __m512bh(pair), __m512bh(factors[j]));
            }
        }
        for (size_t i = 0; i < Rows; ++i)
            for (size_t j = 0; j < Vectors; ++j) {
                float* const to = c + (row + i) * stride + j * lanes;
                _mm512_storeu_ps(to, _mm512_add_ps(sums[i][j], _mm512_maskz_loadu_ps(accumulates ? 0xFFFF : 0, to)));
            }
    }

    // One of a's strides is 1, and its size in that direction is a multiple of `lanes`.
    [[gnu::target("avx512bf16")]] static void pack_a(const Product& p, const float* a, size_t rows, size_t depth,
                                                     Block& block) {
        block.pairs = (depth + 1) / 2;
        if (p.a_row_stride == 1) {
            block.a_row_stride = 1, block.a_pair_stride = rows;
            return interleave(a, p.a_column_stride, depth, rows, block.a);
        }
        block.a_row_stride = block_pairs, block.a_pair_stride = 1;
        for (size_t row = 0; row < rows; ++row)
            for (size_t k = 0; k < depth; k += lanes)
                _mm256_store_si256(reinterpret_cast<__m256i*>(block.a + row * block_pairs + k / 2),
                                   __m256i(_mm512_cvtneps_pbh(_mm512_loadu_ps(a + row * p.a_row_stride + k))));
    }

    static void multiply(const Product& p) {
        if (p.depth == 0 || !__builtin_cpu_supports("avx512bf16")) return avx512.networks.multiply(p);
        Block block;
        for (size_t first = 0; first < p.rows; first += block_rows)
            for (size_t k = 0; k < p.depth; k += 2 * block_pairs) {
                const size_t rows = p.rows - first < block_rows ? p.rows - first : block_rows;
                const size_t depth = p.depth - k < 2 * block_pairs ? p.depth - k : 2 * block_pairs;
                pack_a(p, p.a + first * p.a_row_stride + k * p.a_column_stride, rows, depth, block);
                for (size_t column = 0, width; column < p.columns; column += width) {
                    width = p.columns - column >= 4 * lanes ? 4 * lanes : lanes;
                    interleave(p.b + k * p.b_stride + column, p.b_stride, depth, width, block.b);
                    const auto tile = width == lanes ? multiply_tile<tile_rows, 1> : multiply_tile<tile_rows, 4>;
                    for (size_t row = 0; row < rows; row += tile_rows)
                        tile(block, row, rows, p.c + first * p.c_stride + column, p.c_stride, p.accumulates || k > 0);
                }
            }
    }
};

}  // namespace
}  // namespace lexarray::simd
