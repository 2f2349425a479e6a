// Blocks of memory that grow without being copied, where the system allows it.
#pragma once

#include "base/platform.hpp"

// A sanitizer watches malloc, and would lose track of a mapping that moves.
#if defined(__linux__) && !defined(LEXARRAY_PLAIN_MEMORY)
#include <sys/mman.h>
#define LEXARRAY_MAPS_MEMORY 1
#endif

namespace lexarray::memory {

// Faulting in small pages costs as much as scanning the text that fills them, and threads contend for it. Blocks of
// this size or more therefore get their own mapping, in huge pages.
constexpr size_t huge_page = size_t{2} << 20;

inline size_t rounded(size_t bytes) { return bytes < huge_page ? bytes : (bytes + huge_page - 1) & ~(huge_page - 1); }

inline void release(void* block, [[maybe_unused]] size_t bytes) {
#if defined(LEXARRAY_MAPS_MEMORY)
    if (bytes >= huge_page) return void(munmap(block, bytes));
#endif
    std::free(block);
}

// Returns to the system the huge pages inside a range whose contents are no longer needed.
inline void discard([[maybe_unused]] void* start, [[maybe_unused]] size_t bytes) {
#if defined(LEXARRAY_MAPS_MEMORY)
    const auto address = reinterpret_cast<uintptr_t>(start);
    const uintptr_t first = (address + huge_page - 1) & ~(huge_page - 1), last = (address + bytes) & ~(huge_page - 1);
    if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_DONTNEED);
#endif
}

// Like realloc, but throws on failure, which leaves the block unchanged.
inline void* resize(void* block, [[maybe_unused]] size_t bytes, size_t new_bytes) {
#if defined(LEXARRAY_MAPS_MEMORY)
    if (bytes >= huge_page && new_bytes >= huge_page) {
        void* moved = mremap(block, bytes, new_bytes, MREMAP_MAYMOVE);
        if (moved == MAP_FAILED) throw std::bad_alloc();
        return moved;
    }
    if (bytes >= huge_page || new_bytes >= huge_page) {
        void* allocated = new_bytes < huge_page
                              ? std::malloc(new_bytes)
                              : mmap(nullptr, new_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (!allocated || allocated == MAP_FAILED) throw std::bad_alloc();
        if (new_bytes >= huge_page) madvise(allocated, new_bytes, MADV_HUGEPAGE);
        if (block) std::memcpy(allocated, block, std::min(bytes, new_bytes));
        release(block, bytes);
        return allocated;
    }
#endif
    void* moved = std::realloc(block, new_bytes);
    if (!moved) throw std::bad_alloc();
    return moved;
}

}  // namespace lexarray::memory
