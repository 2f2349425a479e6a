// A network's first layer, computed once for each distinct token of a batch instead of for each occurrence.
#pragma once

#include "base/thread_pool.hpp"
#include "vectors/matrix.hpp"

namespace lexarray {

// A matrix that keeps its memory from one batch to the next. Rows of a power of two bytes would share a few cache
// sets, so they are a line apart.
class Scratch {
public:
    void resize(size_t rows, size_t columns) {
        stride = columns + simd::row_multiple;
        data_ = aligned_floats(cells_, rows * stride);
    }
    void zero(size_t rows, size_t columns) {
        resize(rows, columns);
        std::fill_n(data_, rows * stride, 0.0f);
    }
    void assign(const float* from, size_t rows, size_t columns) {
        resize(rows, columns);
        for (size_t at = 0; at < rows; ++at) std::copy_n(from + at * columns, columns, row(at));
    }
    // `from` has these rows and columns.
    void assign_transposed(const float* from, size_t rows, size_t columns) {
        resize(columns, rows);
        for (size_t first = 0; first < rows; first += simd::row_multiple)
            for (size_t column = 0; column < columns; ++column)
                for (size_t at = first; at < first + simd::row_multiple; ++at)
                    row(column)[at] = from[at * columns + column];
    }
    float* row(size_t at) const { return data_ + at * stride; }

    size_t stride = 0;

private:
    Buffer<float> cells_;
    float* data_ = nullptr;
};

// Both `dim` and `width` are multiples of simd::row_multiple.
struct LayerInput {
    Ragged texts;          // rows of `vectors`
    const float* vectors;  // (tokens, dim)
    const float* weights;  // (width, dim)
    const float* biases;
    size_t tokens, dim, width;
    simd::Multiply multiply;
};

struct LayerGradients {
    float *vectors, *weights, *biases;
};

class Projection {
public:
    // Row `id` of the result is vectors[id] weights^T + biases.
    const Scratch& forward(const LayerInput& in, ThreadPool& pool) {
        transposed_.assign_transposed(in.weights, in.width, in.dim);
        projected_.resize(in.tokens, in.width);
        pool.blocks(in.tokens, block, [&](size_t begin, size_t end) {
            for (size_t id = begin; id < end; ++id) std::copy_n(in.biases, in.width, projected_.row(id));
            in.multiply({end - begin, in.width, in.dim, in.vectors + begin * in.dim, in.dim, 1, transposed_.row(0),
                         transposed_.stride, projected_.row(begin), projected_.stride, true});
        });
        return projected_;
    }

    // The gradient of `forward`'s result is the sum of the `parts`.
    void backward(const LayerInput& in, std::span<const Scratch> parts, const LayerGradients& out, ThreadPool& pool) {
        const Scratch& sum = parts[0];
        weights_.assign(in.weights, in.width, in.dim);
        sums_.resize(pool.threads_for(in.tokens, block));
        pool.for_each(sums_.size(), [&](size_t task, size_t) {
            Scratch& own = sums_[task];  // a row for each output, and then the biases
            own.zero(in.width + in.width / in.dim + 1, in.dim);
            const size_t last = in.tokens * (task + 1) / sums_.size();
            for (size_t begin = in.tokens * task / sums_.size(); begin < last; begin += block) {
                const size_t count = std::min(block, last - begin);
                for (size_t id = begin; id < begin + count; ++id) {
                    for (const Scratch& part : parts.subspan(1)) add(part.row(id), in.width, sum.row(id));
                    add(sum.row(id), in.width, own.row(in.width));
                }
                in.multiply({count, in.dim, in.width, sum.row(begin), sum.stride, 1, weights_.row(0), weights_.stride,
                             out.vectors + begin * in.dim, in.dim, false});
                in.multiply({in.width, in.dim, count, sum.row(begin), 1, sum.stride, in.vectors + begin * in.dim,
                             in.dim, own.row(0), own.stride, true});
            }
        });
        for (const Scratch& own : sums_) {
            for (size_t at = 0; at < in.width; ++at) add(own.row(at), in.dim, out.weights + at * in.dim);
            add(own.row(in.width), in.width, out.biases);
        }
    }

    static void add(const float* from, size_t size, float* to) {
        for (size_t at = 0; at < size; ++at) to[at] += from[at];
    }

private:
    static constexpr size_t block = 72;
    Scratch transposed_, weights_, projected_;
    std::vector<Scratch> sums_;
};

}  // namespace lexarray
