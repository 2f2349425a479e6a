#include "bindings/module.hpp"

namespace {

// The core throws these two for input that is malformed or past a limit. Anything else is a bug.
void translate_input_errors(const std::exception_ptr& thrown, void*) {
    const auto raise = [](const std::exception& error) {
        const nanobind::object kind = nanobind::module_::import_("lexarray.base.errors").attr("InputError");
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

}  // namespace

NB_MODULE(_core, module) {
    nanobind::register_exception_translator(translate_input_errors);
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
