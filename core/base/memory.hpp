// Blocks of memory that grow without being copied, where the system allows it.
#pragma once

#include "base/machine.hpp"

// A sanitizer watches malloc, and would lose track of a mapping that moves.
#if defined(__linux__) && !defined(LEXARRAY_PLAIN_MEMORY)
#include <sys/mman.h>
#define LEXARRAY_MAPS_MEMORY 1
#endif

namespace lexarray::memory {

// Faulting in small pages costs as much as scanning the text that fills them, and threads queue for it.
// Blocks from this size on are therefore mapped by themselves, in huge pages.
constexpr size_t huge_page = size_t{2} << 20;

inline size_t rounded(size_t bytes) { return bytes < huge_page ? bytes : (bytes + huge_page - 1) & ~(huge_page - 1); }

inline void release(void* block, [[maybe_unused]] size_t bytes) {
#if defined(LEXARRAY_MAPS_MEMORY)
    if (bytes >= huge_page) return void(munmap(block, bytes));
#endif
    std::free(block);
}

// Gives the system back the whole pages of a part of a block, whose contents are no longer needed.
inline void discard([[maybe_unused]] void* start, [[maybe_unused]] size_t bytes) {
#if defined(LEXARRAY_MAPS_MEMORY)
    const auto address = reinterpret_cast<uintptr_t>(start);
    const uintptr_t first = (address + huge_page - 1) & ~(huge_page - 1), last = (address + bytes) & ~(huge_page - 1);
    if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_DONTNEED);
#endif
}

// As realloc. A failure leaves the block as it was.
inline void* resize(void* block, [[maybe_unused]] size_t bytes, size_t wanted) {
#if defined(LEXARRAY_MAPS_MEMORY)
    if (bytes >= huge_page && wanted >= huge_page) {
        void* moved = mremap(block, bytes, wanted, MREMAP_MAYMOVE);
        if (moved == MAP_FAILED) throw std::bad_alloc();
        return moved;
    }
    if (bytes >= huge_page || wanted >= huge_page) {
        void* fresh = wanted < huge_page
                          ? std::malloc(wanted)
                          : mmap(nullptr, wanted, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (!fresh || fresh == MAP_FAILED) throw std::bad_alloc();
        if (wanted >= huge_page) madvise(fresh, wanted, MADV_HUGEPAGE);
        if (block) std::memcpy(fresh, block, std::min(bytes, wanted));
        release(block, bytes);
        return fresh;
    }
#endif
    void* moved = std::realloc(block, wanted);
    if (!moved) throw std::bad_alloc();
    return moved;
}

}  // namespace lexarray::memory
