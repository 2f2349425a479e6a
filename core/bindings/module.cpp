#include "bindings/module.hpp"

namespace lexarray {

// Raises InputError for invalid_argument, which reject_if throws, and for the standard containers' length_error.
static void translate_input_errors(const std::exception_ptr& thrown, void*) {
    const auto raise = [](const std::exception& error) {
        const nb::object kind = nb::module_::import_("lexarray.base.errors").attr("InputError");
        PyErr_SetString(kind.ptr(), error.what());
    };
    try {
        std::rethrow_exception(thrown);
    } catch (const std::invalid_argument& error) {
        raise(error);
    } catch (const std::length_error& error) {
        raise(error);
    }
}

NB_MODULE(_core, module) {
    nb::register_exception_translator(translate_input_errors);
    nb::set_leak_warnings(false);  // cached tables outlive the module by design
    bind_base(module);
    bind_tables(module);
    bind_passes(module);
    bind_korean(module);
    bind_subwords(module);
    bind_arrays(module);
    bind_vectors(module);
    bind_linear(module);
    bind_neural(module);
    bind_search(module);
}

}  // namespace lexarray
