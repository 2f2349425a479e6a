// Compares every kernel that this processor can run with the portable one. It needs no Python, so it runs in an
// emulator.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "simd/kernels.hpp"

using namespace lexarray::simd;

namespace {

// Everything that one set of kernels computes from the inputs that `seed` gives.
std::vector<double> results(const Kernels& kernels, unsigned seed) {
    std::mt19937 random(seed);
    std::vector<double> found;
    const size_t size = random() % 300;

    std::vector<uint8_t> table(128), text(size), mapped(size + overshoot);
    for (uint8_t& entry : table) entry = random() % 200 == 0 ? slow_byte : random() % 4 ? random() % 128 : 0xFF;
    for (uint8_t& byte : text) byte = uint8_t(random() % (random() % 200 ? 128 : 256));
    found.assign(mapped.begin(),
                 mapped.begin() + long(kernels.map_ascii(text.data(), size, table.data(), mapped.data())));
    found.push_back(-1);

    std::vector<uint8_t> cleaned(size + 1 + overshoot, 0xFF);
    std::generate_n(cleaned.begin() + 1, size, [&] { return random() % 3 ? random() % 255 : 0xFF; });
    std::vector<uint32_t> ids(size + 2 + overshoot), spare(ids);
    found.insert(found.end(), ids.begin(),
                 ids.begin() + long(kernels.find_edges(cleaned.data(), 1, size + 2, ids.data())));
    std::vector<uint8_t> raw(size + 1 + overshoot);
    std::generate_n(raw.begin(), size + 1, [&] { return random() % 4 ? random() % 255 : ' '; });
    found.insert(found.end(), ids.begin(),
                 ids.begin() + long(kernels.find_chunks(raw.data(), 1, size + 1, seed % 2, ids.data())));
    std::generate(ids.begin(), ids.end(), [&] { return random() % 40; });
    const uint32_t* sorted = kernels.sort(ids.data(), size % 25, spare.data());
    found.insert(found.end(), sorted, sorted + size % 25);

    std::generate(ids.begin(), ids.end(), [&] { return random() % 4; });
    found.insert(found.end(), spare.begin(),
                 spare.begin() + long(kernels.find_changes(ids.data(), size, ~(seed % 2), spare.data())));

    constexpr size_t stride = 48;
    std::vector<float> cells(30 * stride);
    std::generate(cells.begin(), cells.end(), [&] { return float(random() % 1000) / 1000 - 0.5f; });
    std::vector<float*> rows;
    for (size_t row = 0; row < 30; ++row) rows.push_back(&cells[row * stride]);
    std::vector<double> losses(1 + seed % max_inputs);
    kernels.training.average(&rows[0], 5, stride, rows[22]);
    kernels.training.negative_sampling(
        {&rows[0], losses.size(), &rows[17], 1 + seed % max_outputs, seed % 5 > 0, nullptr, stride, 0.1f},
        losses.data());
    kernels.training.apply_move(rows[22], &rows[0], 5, stride);
    std::fill_n(rows[25], stride, 2.0f);
    std::fill_n(rows[27], stride, 2.0f);
    found.push_back(kernels.training.glove_step(rows[24], rows[26], rows[28], rows[29], stride, 1, 0.5f, 0.1f));
    found.insert(found.end(), losses.begin(), losses.end());
    found.insert(found.end(), cells.begin(), cells.end());
    return found;
}

}  // namespace

int main() {
    const auto close = [](double a, double b) { return std::abs(a - b) <= 1e-4 + 2e-4 * std::abs(b); };
    for (auto kernels = available(); *kernels != &portable; ++kernels) {
        for (unsigned seed = 0; seed < 5000; ++seed)
            if (!std::ranges::equal(results(**kernels, seed), results(portable, seed), close)) {
                std::printf("%s differs from portable at seed %u\n", (*kernels)->name, seed);
                return EXIT_FAILURE;
            }
        std::printf("%s agrees with portable on 5000 random cases\n", (*kernels)->name);
    }
    return available()[0] == &portable ? EXIT_FAILURE : EXIT_SUCCESS;
}
