// The private module lexarray._core, with one file per layer. src/lexarray/_core.pyi documents its interface.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "python/interop.hpp"

namespace lexarray {

using namespace nb::literals;

void bind_base(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_passes(nb::module_& module);
void bind_korean(nb::module_& module);
void bind_subwords(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_vectors(nb::module_& module);
void bind_linear(nb::module_& module);
void bind_neural(nb::module_& module);
void bind_search(nb::module_& module);

}  // namespace lexarray
