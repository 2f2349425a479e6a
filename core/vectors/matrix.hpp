// Rows of floats in memory that NumPy owns.
#pragma once

#include "base/ragged.hpp"
#include "simd/kernels.hpp"

namespace lexarray {

struct Matrix {
    Matrix(float* cells, size_t row_count, size_t row_size) : data(cells), rows(row_count), stride(row_size) {
        bug_if(stride == 0 || stride % simd::row_multiple, "rows must be padded");
    }
    float* row(size_t at) const { return data + at * stride; }
    void prefetch_row(size_t at) const {
        for (size_t cell = 0; cell < stride; cell += simd::row_multiple) prefetch_to_write(row(at) + cell);
    }

    float* data;
    size_t rows, stride;
};

// Returns room for `size` floats in the buffer, from the start of a cache line.
inline float* aligned_floats(Buffer<float>& cells, size_t size) {
    cells.resize(size + simd::row_multiple);
    return cells.data() + (0 - reinterpret_cast<uintptr_t>(cells.data())) % 64 / sizeof(float);
}

}  // namespace lexarray
