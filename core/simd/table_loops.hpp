// Sums rows of a table, in plain loops that each including file's compiler flags vectorise. Private to that file.
#pragma once

#include <string.h>

#include "simd/kernels.hpp"

namespace lexarray::simd {
namespace {

inline float widened(float cell) { return cell; }
inline float widened(int8_t cell) { return float(cell); }

// A float16, without a branch and without a subnormal float, which some processors are slow with.
inline float widened(uint16_t cell) {
    const uint32_t exponent = cell & 0x7C00u, tiny = 0u - (exponent == 0), endless = 0u - (exponent == 0x7C00u);
    uint32_t bits = ((cell & 0x7FFFu) << 13) + (112u << 23) + (tiny & 1u << 23) + (endless & 112u << 23);
    uint32_t lead = tiny & 113u << 23;  // the leading 1 that a subnormal lacks
    bits |= (cell & 0x8000u) << 16;
    lead |= (cell & 0x8000u) << 16;
    float value, surplus;
    memcpy(&value, &bits, 4);
    memcpy(&surplus, &lead, 4);
    return value - surplus;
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
            for (size_t way = 0; way < ways; ++way) part += widened(rows[way][at]) * weights[way];
            sum[at] = part;
        }
    }
}

inline void sum_table_rows(const TableRows& table, float* sum) {
    if (table.cell_bytes == 4) return sum_cells<float>(table, sum);
    table.cell_bytes == 2 ? sum_cells<uint16_t>(table, sum) : sum_cells<int8_t>(table, sum);
}

}  // namespace
}  // namespace lexarray::simd
