// A growable array that never initialises and can hand its memory to NumPy.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace lexarray {

// Faulting in small pages costs as much as scanning the text that fills them.
inline void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] size_t bytes) {
#if defined(__linux__) && defined(MADV_HUGEPAGE)
    if (bytes < (size_t{2} << 20)) return;
    // Whole pages, so that the mapping stays in one piece and realloc can move it uncopied.
    const uintptr_t address = reinterpret_cast<uintptr_t>(start), first = address & ~uintptr_t{4095};
    madvise(reinterpret_cast<void*>(first), bytes + (address - first), MADV_HUGEPAGE);
#endif
}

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
    ~Buffer() { std::free(data_); }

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
    void reserve(size_t count) {
        if (count > capacity_) reallocate(std::max(count, capacity_ * 2));
    }
    // Room for `count` more items; the caller writes some and calls set_end.
    T* spare(size_t count) {
        reserve(size_ + count);
        return end();
    }
    void resize(size_t size) {
        reserve(size);
        size_ = size;
    }
    void resize(size_t size, T fill) {
        const size_t old = size_;
        resize(size);
        if (size > old) std::fill(data_ + old, data_ + size, fill);
    }
    void push_back(T item) {
        *spare(1) = item;
        ++size_;
    }
    void append(const T* items, size_t count) {
        std::copy_n(items, count, spare(count));
        size_ += count;
    }
    // The caller owns the result and frees it with std::free.
    T* release() {
        reallocate(std::max<size_t>(size_, 1));
        size_ = capacity_ = 0;
        return std::exchange(data_, nullptr);
    }

private:
    void swap(Buffer& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
    }
    void reallocate(size_t capacity) {
        if (capacity > size_t(PTRDIFF_MAX) / sizeof(T)) throw std::bad_alloc();
        void* moved = std::realloc(data_, capacity * sizeof(T));
        if (!moved) throw std::bad_alloc();
        data_ = static_cast<T*>(moved);
        capacity_ = capacity;
        prefer_huge_pages(moved, capacity * sizeof(T));
    }

    T* data_ = nullptr;
    size_t size_ = 0, capacity_ = 0;
};

}  // namespace lexarray
