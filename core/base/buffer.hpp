// A growable array that does not initialize its items, and can hand its memory to NumPy.
#pragma once

#include "base/memory.hpp"

namespace lexarray {

template <class T>
class Buffer {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    Buffer() = default;
    explicit Buffer(size_t size) { resize(size); }
    Buffer(size_t size, T fill) { resize(size, fill); }
    Buffer(Buffer&& other) noexcept { swap(other); }
    Buffer& operator=(Buffer&& other) noexcept {
        swap(other);
        return *this;
    }
    ~Buffer() { memory::release(data_, bytes_); }

    T* data() { return data_; }
    const T* data() const { return data_; }
    T* begin() { return data_; }
    T* end() { return data_ + size_; }
    const T* begin() const { return data_; }
    const T* end() const { return data_ + size_; }
    T& operator[](size_t at) { return data_[at]; }
    const T& operator[](size_t at) const { return data_[at]; }
    T& back() { return data_[size_ - 1]; }
    size_t size() const { return size_; }
    std::span<const T> view() const { return {data_, size_}; }

    void clear() { size_ = 0; }
    void set_end(const T* end) { size_ = size_t(end - data_); }
    [[gnu::always_inline]] void reserve(size_t count) {
        if (count > capacity_) [[unlikely]]
            grow(count);
    }
    // Reserves `count` more items and returns the end. The caller writes up to that many and calls set_end.
    [[gnu::always_inline]] T* make_room(size_t count) {
        reserve(size_ + count);
        return end();
    }
    [[gnu::always_inline]] void resize(size_t size) {
        reserve(size);
        size_ = size;
    }
    void resize(size_t size, T fill) {
        const size_t old = size_;
        resize(size);
        if (size > old) std::fill(data_ + old, data_ + size, fill);
    }
    [[gnu::always_inline]] void push_back(T item) {
        *make_room(1) = item;
        ++size_;
    }
    void append(const T* items, size_t count) {
        std::copy_n(items, count, make_room(count));
        size_ += count;
    }
    // May return the memory of the items from `first` to `last`, or to the capacity, whose values are then lost.
    void discard(size_t first, size_t last) {
        memory::discard(data_ + first, (std::min(last, capacity_) - first) * sizeof(T));
    }
    void shrink_to_fit() { reallocate(std::max<size_t>(size_, 1) * sizeof(T)); }

private:
    void swap(Buffer& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
        std::swap(bytes_, other.bytes_);
    }
    // Out of line, so that the checks that lead here are small enough to inline.
    [[gnu::noinline]] void grow(size_t count) {
        if (count > size_t(PTRDIFF_MAX) / 2 / sizeof(T)) throw std::bad_alloc();
        reallocate(memory::rounded(std::max(count, capacity_ * 2) * sizeof(T)));
    }
    void reallocate(size_t bytes) {
        data_ = static_cast<T*>(memory::resize(data_, bytes_, bytes));
        bytes_ = bytes;
        capacity_ = bytes / sizeof(T);
    }

    T* data_ = nullptr;
    size_t size_ = 0, capacity_ = 0, bytes_ = 0;
};

}  // namespace lexarray
