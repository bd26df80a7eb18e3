// DevicePool and FramePipeline, whose threads call Python. Part of pyopencv_cvx.hpp.
#ifndef OPENCV_CVX_PYTHON_POOL_HPP
#define OPENCV_CVX_PYTHON_POOL_HPP

#include <condition_variable>
#include <mutex>
#include <thread>

namespace cv::cvx::ocl {
namespace {

/// A reference that any thread may drop.
using Reference = std::shared_ptr<PyObject>;

Reference stolen(PyObject* object) {
    return {object, [](PyObject* last) {
                const PyEnsureGIL lock;
                Py_XDECREF(last);
            }};
}

Reference callable(Object given, const char* name) {
    const PyEnsureGIL lock;
    if (!given.pointer || !PyCallable_Check(given.pointer))
        CV_Error(Error::StsBadArg, format("%s must be a function", name));
    Py_INCREF(given.pointer);
    return stolen(given.pointer);
}

/// Takes this thread's Python exception, with its traceback.
PyObject* takeException() {
    PySafeObject type, value, traceback;
    PyErr_Fetch(type, value, traceback);
    PyErr_NormalizeException(type, value, traceback);
    if (isSet(traceback))
        PyException_SetTraceback(value, traceback);
    return value.release();
}

/// Carries a Python exception through C++, and to another thread.
class PythonError {
public:
    explicit PythonError(PyObject* owned = takeException())
        : error_(std::make_shared<Reference>(stolen(owned))) {}

    /// Only the first call gives it, after which no copy needs the interpreter.
    Reference take() const { return std::move(*error_); }

    void raise() const {
        if (const Reference error = take())
            PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(error.get())), error.get());
    }

private:
    std::shared_ptr<Reference> error_;
};

/// Stands for an exception that waits in PythonFramePipeline::kept.
struct KeptError {};

PyObject* checked(PyObject* result) {
    if (!result)
        throw PythonError();
    return result;
}

PyObject* toPython(bool value) {
    return PyBool_FromLong(value);
}

PyObject* toPython(const Mat& array) {
    return viewOf(array);
}

/// The result of `work`, or the exception that a Python function raised in it.
template <typename Work>
Object resultOf(const Work& work) try {
    if constexpr (std::is_void_v<decltype(work())>) {
        work();
        const PyEnsureGIL lock;
        Py_INCREF(Py_None);
        return {Py_None};
    } else {
        const auto result = work();
        const PyEnsureGIL lock;
        return {toPython(result)};
    }
} catch (const PythonError& error) {
    const PyEnsureGIL lock;
    error.raise();
    return {};
}

/// Counts work that will need the interpreter, which must not end before it.
class PendingWork {
public:
    static void add(int change) {
        static const bool isAwaited = awaitAtExit();
        CV_UNUSED(isAwaited);
        const std::lock_guard lock(state().mutex);
        state().count += change;
        state().changed.notify_all();
    }

private:
    struct State {
        std::mutex mutex;
        std::condition_variable changed;
        int count = 0;
    };

    static State& state() {
        static auto& all = *new State;
        return all;
    }

    static PyObject* await(PyObject*, PyObject*) {
        {
            const PyAllowThreads unlocked;
            std::unique_lock lock(state().mutex);
            state().changed.wait(lock, [] { return state().count == 0; });
        }
        Py_RETURN_NONE;
    }

    static bool awaitAtExit() {
        static PyMethodDef method = {"await_cvx_jobs", await, METH_NOARGS, nullptr};
        const PyEnsureGIL lock;
        PySafeObject atExit(checked(PyImport_ImportModule("atexit")));
        const PySafeObject registered(checked(
            PyObject_CallMethod(atExit, "register", "N", PyCFunction_New(&method, nullptr))));
        return true;
    }
};

thread_local int runningJobs = 0;

/// The interpreter's lock, for a job of a pool or a pipeline.
class JobLock {
    struct Count {
        Count() { ++runningJobs; }
        ~Count() { --runningJobs; }
    } count_;
    PyEnsureGIL lock_;
};

/// Owns a pool or a pipeline. Its end waits for jobs, which need the interpreter's lock; and Python
/// may collect it in one of those very jobs.
template <typename T>
std::shared_ptr<T> withWorkers(T* made) {
    PendingWork::add(0);
    return {made, [](T* last) {
                const PyEnsureGIL lock;
                const PyAllowThreads unlocked;
                if (runningJobs == 0)
                    return delete last;
                PendingWork::add(1);
                std::thread([last] {
                    delete last;
                    PendingWork::add(-1);
                }).detach();
            }};
}

/// Calls a Python function of one array, and converts the array that it returns.
template <typename Array>
Array callWithArray(PyObject* function, const char* name, Array argument) {
    argument.allocator = nullptr;  // Or the ROI of a NumPy array would turn into its parent.
    JobLock lock;
    PySafeObject result(
        checked(PyObject_CallFunction(function, "N", checked(pyopencv_from(argument)))));
    if (static_cast<PyObject*>(result) == Py_None)
        CV_Error(Error::StsBadArg, format("%s returned None. Return its result", name));
    if constexpr (std::is_same_v<Array, Mat>)
        if (isUMat(result))
            return cv_UMat_get(converted<Ptr<UMat>>(result, name, "").get());
    Array array;
    if (!pyopencv_to_safe(result, array, ArgInfo("the result", false)))
        throw PythonError();
    return array;
}

ChunkOptions chunkOptions(size_t memoryBudget, bool reproducible, Object progress) {
    return {memoryBudget, reproducible, [progress](double done) {
                const PyEnsureGIL lock;
                const bool goesOn = PyErr_CheckSignals() == 0 &&
                                    (!progress.pointer ||
                                     saysGoOn(PyObject_CallFunction(progress.pointer, "d", done)));
                if (PyErr_Occurred())
                    throw PythonError();
                return goesOn;
            }};
}

void runInto(PyObject* future, PyObject* job) {
    PySafeObject starts(PyObject_CallMethod(future, "set_running_or_notify_cancel", nullptr));
    if (static_cast<PyObject*>(starts) == Py_True) {
        PyObject* result = PyObject_CallObject(job, nullptr);
        PyObject* outcome = result ? result : takeException();
        const PySafeObject ignored(
            PyObject_CallMethod(future, result ? "set_result" : "set_exception", "(N)", outcome));
    }
    if (PyErr_Occurred())
        PyErr_WriteUnraisable(future);
}

std::vector<std::string> selectorsOf(Object given) {
    const PyEnsureGIL lock;
    const char* expected = "a selector, such as \":GPU:\", or a list of them";
    if (!given.pointer)
        CV_Error(Error::StsBadArg, format("selectors must be %s", expected));
    if (isList(given.pointer))
        return converted<std::vector<std::string>>(given.pointer, "selectors", expected);
    return {converted<std::string>(given.pointer, "selectors", expected)};
}

}  // namespace

PythonDevicePool::PythonDevicePool(Object selectors)
    : pool_(withWorkers(new DevicePool(selectorsOf(selectors)))) {}

std::vector<DeviceInfo> PythonDevicePool::devices() const {
    return pool_->devices();
}

int PythonDevicePool::size() const {
    return pool_->size();
}

Object PythonDevicePool::forEach(int count, Object job) const {
    const Reference function = callable(job, "job");
    return resultOf([&] {
        pool_->forEach(count, [&](int index) {
            JobLock lock;
            const PySafeObject ignored(checked(PyObject_CallFunction(function.get(), "i", index)));
        });
    });
}

Object PythonDevicePool::submit(Object job) const {
    Reference function = callable(job, "job");
    const PyEnsureGIL lock;
    PySafeObject futures(PyImport_ImportModule("concurrent.futures"));
    PySafeObject future(isSet(futures) ? PyObject_CallMethod(futures, "Future", nullptr) : nullptr);
    if (!isSet(future))
        return {};
    Py_INCREF(static_cast<PyObject*>(future));
    auto task = [function = std::move(function), promised = stolen(future)]() mutable {
        {
            JobLock inJob;
            runInto(promised.get(), function.get());
            function.reset();
            promised.reset();
        }
        PendingWork::add(-1);
    };
    {
        // A worker may hold the pool's lock while it waits for the interpreter's.
        const PyAllowThreads unlocked;
        PendingWork::add(1);
        pool_->submit(std::move(task));
    }
    return {future.release()};
}

Object PythonDevicePool::filterInTiles(InputArray src, OutputArray dst, Size halo, Object function,
                                       int dtype, int borderType, size_t memoryBudget,
                                       bool reproducible, Object progress) const {
    const auto filter = [own = callable(function, "function")](InputArray tile,
                                                               OutputArray result) {
        if (tile.isUMat())
            callWithArray(own.get(), "function", tile.getUMat()).copyTo(result);
        else
            callWithArray(own.get(), "function", tile.getMat()).copyTo(result);
    };
    return resultOf([&] {
        return cvx::filterInTiles(*pool_, src, dst, halo, filter, dtype,
                                  chunkOptions(memoryBudget, reproducible, progress), borderType);
    });
}

Object PythonDevicePool::accumulate(InputArray samples,
                                    const Ptr<CovarianceAccumulator>& accumulator, InputArray mask,
                                    InputArray weights, int layout, InputArray reliabilities,
                                    size_t memoryBudget, bool reproducible, Object progress) const {
    if (!accumulator)
        CV_Error(Error::StsNullPtr, "accumulator is None. Pass a CovarianceAccumulator");
    return resultOf([&] {
        return cvx::accumulate(*pool_, samples, *accumulator,
                               chunkOptions(memoryBudget, reproducible, progress), mask, weights,
                               layout, reliabilities);
    });
}

Object PythonDevicePool::covariance(InputArray samples, OutputArray covar, OutputArray mean,
                                    InputArray mask, InputArray weights, int ddof, int depth,
                                    int layout, InputArray reliabilities, size_t memoryBudget,
                                    bool reproducible, Object progress) const {
    return resultOf([&] {
        return cvx::covariance(*pool_, samples, covar, mean,
                               chunkOptions(memoryBudget, reproducible, progress), mask, weights,
                               ddof, depth, layout, reliabilities);
    });
}

Object PythonDevicePool::convolve(InputArray src, OutputArray dst, InputArray kernel,
                                  const ConvolveOptions& options, InputArray mask,
                                  size_t memoryBudget, bool reproducible, Object progress) const {
    return resultOf([&] {
        return cvx::convolve(*pool_, src, dst, kernel, options,
                             chunkOptions(memoryBudget, reproducible, progress), mask);
    });
}

PythonFramePipeline::PythonFramePipeline(Object work, int capacity) {
    {
        const PyEnsureGIL lock;
        kept_ = stolen(checked(Py_BuildValue("[O]", callable(work, "work").get())));
    }
    const auto process = [list = kept()](const UMat& frame, UMat& result) {
        const std::shared_ptr<void> ending(nullptr, [](void*) { PendingWork::add(-1); });
        JobLock lock;
        const PySafeObject referenceOfPush(list);
        try {
            result = callWithArray(PyList_GetItem(list, 0), "work", frame);
        } catch (const PythonError& error) {
            if (PyList_Append(list, error.take().get()) < 0)
                throw PythonError();
            throw KeptError();
        }
    };
    pipeline_ = withWorkers(new FramePipeline(process, capacity));
}

std::unique_lock<std::mutex> PythonFramePipeline::claim() {
    std::unique_lock lock(inUse_, std::try_to_lock);
    if (!lock)
        CV_Error(Error::StsError, "another thread is using this pipeline. Give each its own");
    return lock;
}

void PythonFramePipeline::push(InputArray frame) {
    const auto claimed = claim();
    // The collector cannot account for this reference, so it spares all that the work will use.
    {
        const PyEnsureGIL lock;
        Py_INCREF(kept());
    }
    PendingWork::add(1);
    try {
        pipeline_->push(frame.isUMat() ? download(frame.getUMat()) : frame.getMat());
    } catch (...) {
        PendingWork::add(-1);
        const PyEnsureGIL lock;
        Py_DECREF(kept());
        throw;
    }
}

Object PythonFramePipeline::pop() {
    const auto claimed = claim();
    return resultOf([&] {
        try {
            return pipeline_->pop();
        } catch (const KeptError&) {
            const PyEnsureGIL lock;
            throw PythonError(checked(PyObject_CallMethod(kept(), "pop", "i", 1)));
        }
    });
}

int PythonFramePipeline::size() const {
    return pipeline_->size();
}

bool PythonFramePipeline::empty() const {
    return pipeline_->empty();
}

bool PythonFramePipeline::full() const {
    return pipeline_->full();
}

}  // namespace cv::cvx::ocl

#endif
