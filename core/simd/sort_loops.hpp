// A bitonic sorting network over vectors of ids. Private to each including file.
//
// `Ids` supplies: Vector, lanes, load, store, smaller, larger, and two that pair lane i with
// lane i ^ Xor: partners<Xor>(v), and exchange<Xor>(v), which puts each pair in order.
#pragma once

#include "simd/kernels.hpp"

namespace lexarray::simd {
namespace {

template <class Ids>
struct Network {
    using Vector = typename Ids::Vector;
    static constexpr int lanes = Ids::lanes;

    template <int Distance>
    static Vector settle(Vector ids) {
        if constexpr (Distance == 0)
            return ids;
        else
            return settle<Distance / 2>(Ids::template exchange<Distance>(ids));
    }

    template <int Run = 2>
    static Vector sort_lanes(Vector ids) {
        if constexpr (Run > lanes)
            return ids;
        else
            return sort_lanes<Run * 2>(settle<Run / 4>(Ids::template exchange<Run - 1>(ids)));
    }

    // Every exchange puts the smaller id first, so vectors past the end can simply be left out.
    static uint32_t* sort(uint32_t* ids, size_t size, uint32_t*) {
        const size_t count = (size + lanes - 1) / lanes;
        for (int lane = 0; lane < lanes; ++lane) ids[size + size_t(lane)] = UINT32_MAX;
        const auto get = [ids](size_t at) { return Ids::load(ids + at * lanes); };
        const auto put = [ids](size_t at, Vector value) { Ids::store(ids + at * lanes, value); };
        for (size_t at = 0; at < count; ++at) put(at, sort_lanes(get(at)));
        for (size_t half = 1; half < count; half *= 2) {
            for (size_t high = half; high < count; high = (high + 1) | half) {
                const size_t low = high ^ (2 * half - 1);
                const Vector a = get(low), b = Ids::template partners<lanes - 1>(get(high));
                put(low, Ids::smaller(a, b));
                put(high, Ids::template partners<lanes - 1>(Ids::larger(a, b)));
            }
            for (size_t step = half / 2; step > 0; step /= 2)
                for (size_t high = step; high < count; high = (high + 1) | step) {
                    const Vector a = get(high ^ step), b = get(high);
                    put(high ^ step, Ids::smaller(a, b));
                    put(high, Ids::larger(a, b));
                }
            for (size_t at = 0; at < count; ++at) put(at, settle<lanes / 2>(get(at)));
        }
        return ids;
    }

    // The lanes that take the larger id of their pair.
    static constexpr int upper_lanes(int pairing) {
        int mask = 0;
        for (int lane = 0; lane < lanes; ++lane) mask |= (lane > (lane ^ pairing)) << lane;
        return mask;
    }
};

}  // namespace
}  // namespace lexarray::simd
