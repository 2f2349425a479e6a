// Seeded random numbers that are the same with every compiler, unlike those of <random>.
#pragma once

#include "base/buffer.hpp"

namespace lexarray {

class Random {
public:
    Random(uint64_t seed, uint64_t stream) : state_(seed) { state_ = next() ^ fold_multiply(stream + 1, step); }

    uint64_t next() {
        state_ += step;
        return fold_multiply(state_, state_ ^ 0xD6E8FEB86659FD93);
    }
    uint32_t bits() { return uint32_t(next() >> 32); }
    size_t below(size_t limit) { return limit <= UINT32_MAX ? uint64_t(bits()) * limit >> 32 : next() % limit; }

private:
    static constexpr uint64_t step = 0x9E3779B97F4A7C15;
    uint64_t state_;
};

// Draws ids in proportion to their weights in constant time (Walker's alias method).
class AliasSampler {
public:
    explicit AliasSampler(std::span<const double> weights) : cells_(weights.size()) {
        const double scale = double(weights.size()) / std::accumulate(weights.begin(), weights.end(), 0.0);
        std::vector<double> scaled(weights.size());
        std::vector<uint32_t> light, heavy;
        for (uint32_t id = 0; id < weights.size(); ++id) {
            scaled[id] = weights[id] * scale;
            cells_[id] = {UINT32_MAX, id};
            (scaled[id] < 1 ? light : heavy).push_back(id);
        }
        while (!light.empty() && !heavy.empty()) {
            const uint32_t small = light.back(), large = heavy.back();
            light.pop_back();
            cells_[small] = {uint32_t(std::max(scaled[small], 0.0) * UINT32_MAX), large};
            if ((scaled[large] -= 1 - scaled[small]) >= 1) continue;
            heavy.pop_back();
            light.push_back(large);
        }
    }

    uint32_t draw(Random& random) const {
        const uint64_t bits = random.next();
        const auto id = uint32_t((bits >> 32) * cells_.size() >> 32);
        const Cell cell = cells_[id];
        return cell.other ^ ((cell.other ^ id) & (0u - (uint32_t(bits) < cell.threshold)));
    }

private:
    struct Cell {
        uint32_t threshold, other;
    };
    Buffer<Cell> cells_;
};

}  // namespace lexarray
