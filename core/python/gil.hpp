// Acquiring and releasing the GIL.
#pragma once

#include <Python.h>

#include "base/platform.hpp"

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

}  // namespace lexarray
