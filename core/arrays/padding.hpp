// Pads or truncates rows to one length.
#pragma once

#include "base/platform.hpp"

namespace lexarray {

struct Padding {
    size_t length;
    bool pad_left, keep_end;
    int32_t fill;

    // Writes `length` cells for a row of `size` ids. id_at(index) returns one of them.
    template <class IdAt>
    void write(size_t size, IdAt id_at, int32_t* out) const {
        const size_t kept = std::min(size, length), skipped = keep_end ? size - kept : 0;
        std::fill_n(pad_left ? out : out + kept, length - kept, fill);
        if (pad_left) out += length - kept;
        for (size_t at = 0; at < kept; ++at) out[at] = int32_t(id_at(skipped + at));
    }
};

}  // namespace lexarray
