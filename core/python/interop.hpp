// Converts arrays between Python and the core, and runs long calls without the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "base/indexing.hpp"

namespace lexarray {

// During shutdown, Python ends a thread that asks for the GIL by unwinding it, which would abort the process here. Such
// a thread (a daemon, or one of its workers) waits for the process to end instead, as it does from Python 3.14.
[[noreturn]] inline void wait_for_exit() {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

// Runs `work` with the GIL, on any thread. The Python code in it may release and reacquire the GIL.
template <class Work>
void with_gil(Work work) {
    if (!Py_IsInitialized()) wait_for_exit();
    struct Held {
        PyGILState_STATE state;
        ~Held() { Py_IsInitialized() ? PyGILState_Release(state) : wait_for_exit(); }
    };
    try {
        const Held held{PyGILState_Ensure()};
        work();
    } catch (...) {
        if (!Py_IsInitialized()) wait_for_exit();
        throw;
    }
}

class WithoutGil {
public:
    ~WithoutGil() {
        try {
            PyEval_RestoreThread(state_);
        } catch (...) {
            wait_for_exit();
        }
    }

private:
    PyThreadState* state_ = PyEval_SaveThread();
};

// For code that creates many lists. Python's garbage collector would traverse the growing result repeatedly.
class PausedCollector {
public:
    ~PausedCollector() {
        if (was_enabled_) PyGC_Enable();
    }

private:
    int was_enabled_ = PyGC_Disable();
};

namespace nb = nanobind;

template <class T>
using AnyVector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// An argument whose values are aligned; see its caster below.
template <class T>
struct Vector : AnyVector<T> {};

using Ids = Vector<int32_t>;
using Offsets = Vector<int64_t>;
template <class T>
using Array2d = nb::ndarray<T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
// A strided column of an array that lexarray allocated, and that is therefore aligned.
template <class T>
using Column = nb::ndarray<const T, nb::ndim<1>, nb::device::cpu>;

using RowArrays = std::pair<Ids, Offsets>;

// `view` converts an argument from Python to what the core takes. Most types need no conversion.
template <class T>
const T& view(const T& value) {
    return value;
}

template <class T>
StridedView<T> view(const Column<T>& column) {
    return {column.data(), column.size(), ptrdiff_t(column.stride(0))};
}

template <class T>
std::span<const T> view(const Vector<T>& array) {
    return {array.data(), array.size()};
}

// Python sees ids as int32, with -1 for none.
inline std::span<const uint32_t> view(const Ids& ids) {
    return {reinterpret_cast<const uint32_t*>(ids.data()), ids.size()};
}

inline std::string_view view(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline Ragged view(const Ids& values, const Offsets& offsets) { return Ragged::checked(view(values), view(offsets)); }
inline Ragged view(const RowArrays& rows) { return view(rows.first, rows.second); }

template <class T>
auto view(const std::optional<T>& value) {
    return value ? std::optional(view(*value)) : std::nullopt;
}

inline nb::object steal_or_throw(PyObject* result) {
    if (!result) throw nb::python_error();
    return nb::steal(result);
}

// Returns a new NumPy array with a copy of the items.
template <class As>
nb::object copy_to_numpy(const void* items, size_t size) {
    static PyObject *empty = nullptr, *dtype = nullptr;  // guarded by the GIL, and never freed
    if (!dtype) {
        const nb::object numpy = nb::module_::import_("numpy");
        const char name[] = {std::is_floating_point_v<As> ? 'f'
                             : std::is_signed_v<As>       ? 'i'
                                                          : 'u',
                             '0' + sizeof(As), 0};
        empty = nb::object(numpy.attr("empty")).release().ptr();
        dtype = numpy.attr("dtype")(name).release().ptr();
    }
    const nb::object length = steal_or_throw(PyLong_FromSize_t(size));
    PyObject* const arguments[] = {length.ptr(), dtype};
    nb::object array = steal_or_throw(PyObject_Vectorcall(empty, arguments, 2, nullptr));
    Py_buffer memory;
    if (PyObject_GetBuffer(array.ptr(), &memory, PyBUF_WRITABLE) != 0) throw nb::python_error();
    if (size > 0) std::memcpy(memory.buf, items, size * sizeof(As));
    PyBuffer_Release(&memory);
    return array;
}

// Hands the buffer's memory to a NumPy array of `As`. A small buffer is copied, which takes less time.
template <class As, class T>
nb::object to_numpy(Buffer<T>&& buffer) {
    const size_t size = buffer.size() * sizeof(T) / sizeof(As);
    if (size * sizeof(As) <= 1 << 14) return copy_to_numpy<As>(buffer.data(), size);
    buffer.shrink_to_fit();
    auto owned_buffer = std::make_unique<Buffer<T>>(std::move(buffer));
    const nb::capsule owner(owned_buffer.get(), [](void* memory) noexcept { delete static_cast<Buffer<T>*>(memory); });
    return nb::cast(nb::ndarray<nb::numpy, As, nb::ndim<1>>(owned_buffer.release()->data(), {size}, owner));
}

// `to_python` converts a result. Buffers become arrays of their own type, except that ids become int32.
template <class T>
T to_python(T value) {
    return value;
}

template <class T>
nb::object to_python(Buffer<T> buffer) {
    return to_numpy<std::conditional_t<std::is_same_v<T, uint32_t>, int32_t, T>>(std::move(buffer));
}

// Moves from both buffers.
template <class A, class B>
auto to_python(Buffer<A>& first, Buffer<B>& second) {
    return std::pair(to_python(std::move(first)), to_python(std::move(second)));
}

inline void check_signals() {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

// While this exists, the calls from Python into the core on this thread use this pool, which must be idle. Threads of
// their own would compete with the pool's, which spin while they wait.
class LentPool {
public:
    explicit LentPool(ThreadPool* pool) : previous_(std::exchange(current, pool)) {}
    ~LentPool() { current = previous_; }

    static inline thread_local ThreadPool* current = nullptr;

private:
    ThreadPool* previous_;
};

// Runs work(arguments..., pool) without the GIL. Ctrl-C stops it.
template <class Work, class... Arguments>
auto run_released(size_t threads, Work work, Arguments&&... arguments) {
    ThreadPool own(threads, [] { with_gil(check_signals); });
    ThreadPool& pool =
        threads > 1 && LentPool::current && LentPool::current->size() == threads ? *LentPool::current : own;
    const LentPool no_longer_idle(nullptr);
    const WithoutGil unlocked;
    return std::invoke(work, std::forward<Arguments>(arguments)..., pool);
}

// Wraps work(arguments..., pool) as a Python function that takes `Parameters` and then a number of threads.
template <class... Parameters>
auto threaded(auto work) {
    return [work](const Parameters&... arguments, size_t threads) {
        return to_python(run_released(threads, work, view(arguments)...));
    };
}

}  // namespace lexarray

// An array that was unpickled in place, as Dask does, may start at any address. Such an array is copied.
template <class T>
struct nanobind::detail::type_caster<lexarray::Vector<T>> {
    using Caster = make_caster<lexarray::AnyVector<T>>;
    NB_TYPE_CASTER(lexarray::Vector<T>, Caster::Name)

    bool from_python(handle source, auto flags, cleanup_list* cleanup) noexcept {
        Caster caster;
        if (!caster.from_python(source, flags, cleanup)) return false;
        if (caster.value.size() != 0 && reinterpret_cast<uintptr_t>(caster.value.data()) % alignof(T) != 0) {
            const object copy = steal(PyObject_CallMethod(source.ptr(), "copy", nullptr));
            if (!copy.is_valid()) PyErr_Clear();
            if (!copy.is_valid() || !caster.from_python(copy, flags, cleanup)) return false;
        }
        value = {std::move(caster.value)};
        return true;
    }
};
