#include "bindings/module.hpp"

NB_MODULE(_core, module) {
    nanobind::set_leak_warnings(false);  // cached tables outlive the module by design
    lexarray::bind_base(module);
    lexarray::bind_tables(module);
    lexarray::bind_passes(module);
    lexarray::bind_korean(module);
    lexarray::bind_subwords(module);
    lexarray::bind_arrays(module);
    lexarray::bind_learning(module);
    lexarray::bind_linear(module);
    lexarray::bind_search(module);
}
