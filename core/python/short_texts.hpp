// A fast path for a few texts, which Python's batching would take longer to set up than they take to encode.
#pragma once

#include "arrays/row_layout.hpp"
#include "python/callbacks.hpp"
#include "words/pass.hpp"

namespace lexarray {

// Runs the same pass as any other call, on one thread and with buffers that it keeps. Its methods return None unless
// the input is strings of at most `max_chars` characters in total.
class ShortTexts {
public:
    ShortTexts(const PassSteps& steps, size_t max_chars, nb::object page, nb::object clean)
        : steps_(steps), max_chars_(max_chars), page_(std::move(page)), clean_(std::move(clean)) {}

    // Returns a list of ids.
    nb::object encode_one(nb::handle text) {
        PyObject* const item = text.ptr();
        return encode({&item, 1}, [&](IdRows& rows, ThreadPool&) {
            nb::object list = steal_or_throw(PyList_New(Py_ssize_t(rows.values.size())));
            for (size_t at = 0; at < rows.values.size(); ++at)
                PyList_SET_ITEM(list.ptr(), Py_ssize_t(at), python_int(rows.values[at]).release().ptr());
            return list;
        });
    }

    // Returns the values and offsets of a list or tuple of texts.
    nb::object encode_to_arrays(nb::handle texts) {
        return encode(items_of(texts), [](const IdRows& rows, ThreadPool&) -> nb::object {
            return nb::make_tuple(copy_to_numpy<int32_t>(rows.values.data(), rows.values.size()),
                                  copy_to_numpy<int64_t>(rows.offsets.data(), rows.offsets.size()));
        });
    }

    // Returns the values and offsets of the joined rows, and the length of each first text.
    nb::object encode_pairs(nb::handle firsts, nb::handle seconds, const PairJoiner& joiner) {
        const auto first = items_of(firsts), second = items_of(seconds);
        if (first.size() != second.size() || first.size() > max_chars_) return nb::none();
        std::vector<PyObject*> items(first.begin(), first.end());
        items.insert(items.end(), second.begin(), second.end());
        return encode(items, [&](const IdRows& rows, ThreadPool&) -> nb::object {
            const size_t count = items.size() / 2;
            auto [pairs, first_lengths] = joiner.join(rows.view().slice(0, count), rows.view().slice(count, 2 * count));
            return nb::make_tuple(to_python(std::move(pairs.values)), to_python(std::move(pairs.offsets)),
                                  to_python(std::move(first_lengths)));
        });
    }

    // Returns the IdRows of a list or tuple of texts. Those are empty if the optional collector got them.
    nb::object encode_list(nb::handle texts, Collector* collector) {
        return encode(items_of(texts), [&](IdRows& rows, ThreadPool& pool) {
            if (collector) collector->add(rows.view(), steps_.mapper.width(), pool);
            return nb::cast(collector ? IdRows() : std::exchange(rows, {}));
        });
    }

private:
    // Other threads would gain nothing from a shorter call, and getting the GIL back from one can take milliseconds.
    static constexpr size_t min_chars_without_gil = 1 << 13, max_cached_int = 1 << 18;

    struct Workspace final : PythonPreparer {
        explicit Workspace(const ShortTexts& owner)
            : PythonPreparer(*owner.steps_.scheme.char_table, owner.page_, owner.clean_),
              pass(owner.steps_, nullptr, true) {}

        Batch* next() override { return std::exchange(is_unread, false) ? &batch : nullptr; }

        Pass pass;
        ThreadPool pool{1};
        PythonBatch batch{0, SIZE_MAX, SIZE_MAX};
        bool is_unread = false;
    };

    static std::span<PyObject* const> items_of(nb::handle texts) {
        if (!PyList_CheckExact(texts.ptr()) && !PyTuple_CheckExact(texts.ptr())) return {};
        return {PySequence_Fast_ITEMS(texts.ptr()), size_t(PySequence_Fast_GET_SIZE(texts.ptr()))};
    }

    template <class Convert>
    nb::object encode(std::span<PyObject* const> items, Convert convert) {
        if (items.empty() || items.size() > max_chars_ / PythonBatch::row_cost) return nb::none();
        for (PyObject* item : items.first(std::min<size_t>(items.size(), 64))) prefetch(item);
        size_t size = 0;
        for (PyObject* item : items)
            if (!PyUnicode_Check(item) || (size += text_of(item).size) > max_chars_) return nb::none();
        // The GIL guards `idle_`. A concurrent or nested call makes its own workspace, and an exception discards it.
        std::unique_ptr<Workspace> workspace = std::move(idle_);
        if (!workspace) workspace = std::make_unique<Workspace>(*this);
        for (PyObject* item : items) workspace->batch.add_object(nb::borrow(item));
        workspace->batch.seal();
        workspace->is_unread = true;
        {
            std::optional<WithoutGil> unlocked;
            if (size >= min_chars_without_gil) unlocked.emplace();
            workspace->pass.run(*workspace, workspace->pool);
        }
        nb::object result = convert(workspace->pass.ids(), workspace->pool);
        workspace->pass.ids().clear();
        workspace->batch.clear();
        idle_ = std::move(workspace);
        return result;
    }

    nb::object python_int(uint32_t id) {
        const auto create = [id] { return steal_or_throw(PyLong_FromLong(int32_t(id))); };
        if (id >= max_cached_int) return create();
        if (id >= python_ints_.size()) python_ints_.resize(size_t(id) + 1);
        if (!python_ints_[id].is_valid()) python_ints_[id] = create();
        return python_ints_[id];
    }

    const PassSteps& steps_;
    size_t max_chars_;
    nb::object page_, clean_;
    std::unique_ptr<Workspace> idle_;
    std::vector<nb::object> python_ints_;  // cached int objects, by id
};

}  // namespace lexarray
