// Converters for the generated bindings, and the definitions of python_cvx.hpp. The generated code
// calls those without the interpreter's lock, so they take it wherever they touch an Object.
#ifdef HAVE_OPENCV_CVX

#include "cvx_arrays.hpp"
#include "python_cvx.hpp"

#include <cstring>
#include <deque>
#include <list>

// The generated code names these types without their namespaces.
using cvx::ConvolveOptions;
using cvx::CovarianceAccumulator;
using cvx::Object;
using vector_DeviceInfo = std::vector<cvx::ocl::DeviceInfo>;
using vector_DeviceReport = std::vector<cvx::ocl::DeviceReport>;
using vector_DriverReport = std::vector<cvx::ocl::DriverReport>;
using vector_Finding = std::vector<cvx::ocl::Finding>;
using vector_KernelTiming = std::vector<cvx::ocl::KernelTiming>;
using vector_TracedFunction = std::vector<cvx::ocl::TracedFunction>;

CV_PY_TO_CLASS(cvx::CovarianceAccumulator)
CV_PY_TO_CLASS(FileStorage)

template <>
bool pyopencv_to(PyObject* source, cvx::Object& object, const ArgInfo&) {
    object.pointer = source == Py_None ? nullptr : source;
    return true;
}

template <>
PyObject* pyopencv_from(const cvx::Object& object) {
    return object.pointer;
}

namespace cv::cvx {
namespace {

/// Sets Python's exception from the one that C++ is handling.
bool raiseInPython() {
    ERRWRAP2(throw);
}

/// What a wrapper of any type returns with an exception set.
struct Failure {
    template <typename Result>
    operator Result() const {
        if constexpr (std::is_same_v<Result, int>)
            return -1;
        else
            return {};
    }
};

// OpenCV's own macro returns 0, which from a constructor means success. Python would then raise a
// SystemError in place of the constructor's error.
#undef ERRWRAP2
#define ERRWRAP2(call)                                                                             \
    try {                                                                                          \
        const PyAllowThreads unlocked;                                                             \
        call;                                                                                      \
    } catch (...) {                                                                                \
        cv::cvx::raiseInPython();                                                                  \
        return cv::cvx::Failure();                                                                 \
    }

/// Takes over the result of a progress callable, which is null if that raised an exception.
bool saysGoOn(PyObject* answer) {
    const PySafeObject owner(answer);
    return answer && (answer == Py_None || PyObject_IsTrue(answer) == 1);
}

}  // namespace

Ptr<Convolver> createConvolverBank(InputArrayOfArrays kernels, const ConvolveOptions& options) {
    return makePtr<Convolver>(kernels, options);
}

Ptr<TemplateMatcher> createTemplateMatcherBank(InputArrayOfArrays templates, int method,
                                               InputArrayOfArrays masks) {
    return makePtr<TemplateMatcher>(templates, method, masks);
}

Object deconvolveWithCallable(InputArray src, OutputArray dst, int ddepth, InputArray psf,
                              int iterations, int borderType, Object progress) {
    IterationCallback callback;
    if (progress.pointer)
        callback = [&](int iteration) {
            const PyEnsureGIL lock;
            return saysGoOn(PyObject_CallFunction(progress.pointer, "i", iteration));
        };
    const int done =
        deconvolveRichardsonLucy(src, dst, ddepth, psf, iterations, borderType, callback);
    const PyEnsureGIL lock;
    return {PyErr_Occurred() ? nullptr : pyopencv_from(done)};
}

namespace ocl {

Object tuneWithCallable(double seconds, const std::string& knobs, Object progress) {
    const auto tuned = tune(seconds, knobs, [&](const TunedKnob& knob, double done) {
        const PyEnsureGIL lock;
        // The search takes minutes, in which Ctrl-C must work.
        return PyErr_CheckSignals() == 0 &&
               (!progress.pointer ||
                saysGoOn(PyObject_CallFunction(progress.pointer, "sd", knob.name.c_str(), done)));
    });
    const PyEnsureGIL lock;
    PyObject* speedUps = PyErr_Occurred() ? nullptr : PyDict_New();
    for (const TunedKnob& knob : tuned)
        if (speedUps && knob.finished)
            PyDict_SetItemString(speedUps, knob.name.c_str(),
                                 PySafeObject(pyopencv_from(knob.speedUp)));
    return {speedUps};
}

namespace {

/// The `with` blocks that this thread is in. One DeviceScope object can thus serve many threads.
thread_local std::deque<DeviceScope> openScopes;

template <typename T>
T converted(PyObject* object, const std::string& name, const char* expected,
            bool isOutput = false) {
    T value{};
    if (!pyopencv_to_safe(object, value, ArgInfo(name.c_str(), isOutput))) {
        PyErr_Clear();
        CV_Error(Error::StsBadArg, name + " must be " + expected);
    }
    return value;
}

/// The C++ values of a launch's Python arguments. NumPy arrays are copied to the device.
class Arguments {
public:
    explicit Arguments(Object args) {
        const PyEnsureGIL lock;
        if (!args.pointer || !isList(args.pointer))
            CV_Error(Error::StsBadArg, "args must be a list with an entry for each parameter");
        for (Py_ssize_t i = 0; i < PySequence_Size(args.pointer); ++i)
            list_.push_back(argumentOf(PySafeObject(PySequence_GetItem(args.pointer, i)),
                                       "argument " + std::to_string(i + 1)));
    }

    const Argument* data() const { return list_.data(); }
    size_t size() const { return list_.size(); }
    bool hasUMat() const { return arrays_.size() > uploads_.size(); }

    /// OpenCV narrows their elements, and a pointer to `long` would then reach past the copy.
    void refuseLongArrays() const {
        for (const Upload& upload : uploads_)
            if (upload.hasLongs)
                CV_Error(Error::StsUnsupportedFormat,
                         upload.name + " has integers of 64 bits. Pass its astype(np.int32), or "
                                       "its view(np.int32) for a pointer to long");
    }

    /// Only what a kernel changed is written, since an input may overlap an output.
    void copyBack() const {
        std::vector<std::pair<const Upload*, Mat>> changes;
        for (const Upload& upload : uploads_)
            if (Mat result; upload.device.copyTo(result), differ(upload.host, result)) {
                if (!upload.isWritable)
                    CV_Error(Error::StsBadArg,
                             "the kernel wrote to " + upload.name +
                                 ", which is read-only, or which OpenCV had to copy because of its "
                                 "strides or type. Pass a writable array in C order");
                changes.emplace_back(&upload, result);
            }
        for (const auto& [upload, result] : changes)
            result.copyTo(upload->host);
    }

private:
    struct Upload {
        std::string name;
        Mat host;
        UMat device;
        bool isWritable, hasLongs;
    };

    static bool differ(const Mat& host, const Mat& result) {
        const Mat original = host.isContinuous() ? host : host.clone();
        return !host.empty() &&
               std::memcmp(original.data, result.data, host.total() * host.elemSize()) != 0;
    }

    Argument argumentOf(PyObject* object, const std::string& name) {
        if (isUMat(object))
            return arrays_.emplace_back(converted<UMat>(object, name, "a UMat"));
        if (PyArray_Check(object))
            return upload(object, name);
        if (isForeignUMat(object))
            CV_Error(Error::StsBadArg, foreignUMatMessage(name));
        if (LocalMemory* local = nullptr; pyopencv_cvx_ocl_LocalMemory_getp(object, local))
            return locals_.emplace_back(cv::ocl::KernelArg::Local(local->size));
        if (PyBytes_Check(object)) {
            const char* bytes = PyBytes_AsString(object);
            return listed(Argument::BYTES, structs_.emplace_back(bytes, PyBytes_Size(object)), 1);
        }
        return numbers(object, name);
    }

    Argument upload(PyObject* object, const std::string& name) {
        auto* array = reinterpret_cast<PyArrayObject*>(object);
        const Mat host = converted<Mat>(object, name, "an array of a type that OpenCV has");
        host.copyTo(arrays_.emplace_back());
        uploads_.push_back({name, host, arrays_.back(),
                            PyArray_ISWRITEABLE(array) && host.data == PyArray_DATA(array),
                            PyArray_ISINTEGER(array) && PyArray_ITEMSIZE(array) == 8});
        return arrays_.back();
    }

    /// One number, or the components of a vector. They are whole only if all are.
    Argument numbers(PyObject* object, const std::string& name) {
        const Py_ssize_t count = isList(object) ? PySequence_Size(object) : 1;
        std::vector<double>& reals = reals_.emplace_back();
        std::vector<int64>& integers = integers_.emplace_back();
        for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); ++i) {
            PySafeObject item(isList(object) ? PySequence_GetItem(object, i) : nullptr);
            PyObject* number = isList(object) ? static_cast<PyObject*>(item) : object;
            reals.push_back(PyFloat_AsDouble(number));
            if (!PyErr_Occurred() && PyIndex_Check(number))
                integers.push_back(PyLong_AsLongLong(number));
        }
        if (count == 0 || PyErr_Occurred()) {
            PyErr_Clear();
            CV_Error(Error::StsBadArg,
                     name + " must be a UMat, a NumPy array, a number of at most 64 bits with its "
                            "sign, a tuple of numbers, bytes or LocalMemory");
        }
        return integers.size() == reals.size() ? listed(Argument::SIGNED, integers, count)
                                               : listed(Argument::FLOATING, reals, count);
    }

    template <typename Values>
    static Argument listed(Argument::Kind kind, const Values& values, Py_ssize_t count) {
        Argument argument(*values.data());
        argument.kind = kind;
        argument.bytes = values.size() * sizeof(*values.data());
        argument.count = int(count);
        return argument;
    }

    std::vector<Argument> list_;
    std::vector<Upload> uploads_;
    // An Argument points to its value, and a list's elements stay where they are.
    std::list<UMat> arrays_;
    std::list<cv::ocl::KernelArg> locals_;
    std::list<std::string> structs_;
    std::list<std::vector<double>> reals_;
    std::list<std::vector<int64>> integers_;
};

template <typename Use>
Grid withSizes(const std::vector<size_t>& sizes, const Use& use) {
    switch (sizes.size()) {
    case 0:
        return use({});
    case 1:
        return use({sizes[0]});
    case 2:
        return use({sizes[0], sizes[1]});
    case 3:
        return use({sizes[0], sizes[1], sizes[2]});
    default:
        CV_Error(Error::StsBadArg, "items and groupSize have at most three dimensions");
    }
}

/// Converts an entry for each of `count` results, from a list of them or from one for all.
template <typename Convert>
auto forEachResult(Object given, size_t count, const char* name, Convert convert) {
    const PyEnsureGIL lock;
    const bool isListed = given.pointer && isList(given.pointer);
    if (isListed && size_t(PySequence_Size(given.pointer)) != count)
        CV_Error(Error::StsBadArg,
                 format("%s must have an entry for each result, which makes %zu", name, count));
    std::vector<decltype(convert(nullptr))> entries;
    for (size_t i = 0; i < count; ++i)
        entries.push_back(isListed ? convert(PySafeObject(PySequence_GetItem(given.pointer, i)))
                                   : convert(given.pointer));
    return entries;
}

std::vector<int> depthsOf(Object ddepth, size_t count) {
    return forEachResult(ddepth, count, "ddepth", [](PyObject* depth) {
        return depth && depth != Py_None ? converted<int>(depth, "ddepth", "a depth") : -1;
    });
}

/// Runs an Elementwise or a Reduction, for a result of each of `depths`.
template <typename Operation>
Object evaluate(const Operation& operation, Object args, Object dst, const std::vector<int>& depths,
                Object mask) {
    const Arguments arguments(args);
    const auto results = forEachResult(dst, depths.size(), "dst", [](PyObject* array) {
        if (array && !isUMat(array))
            CV_Error(Error::StsBadArg, "dst must be a UMat. Leave it out to get a NumPy array");
        // As for any output, this waits for the tensors that share it, or chooses its allocator.
        const auto result = makePtr<UMat>(converted<UMat>(array, "dst", "a UMat", true));
        return array ? converted<Ptr<UMat>>(array, "dst", "a UMat") : result;
    });
    std::vector<Target> targets;
    for (size_t i = 0; i < results.size(); ++i)
        targets.emplace_back(*results[i], depths[i]);
    if (mask.pointer) {
        const PyEnsureGIL lock;
        targets[0].mask = converted<UMat>(mask.pointer, "mask", "a UMat or a NumPy array");
    }
    operation.launch(targets.data(), targets.size(), arguments.data(), arguments.size());

    const auto toPython = [](const auto& arrays) -> Object {
        const PyEnsureGIL lock;
        return {arrays.size() == 1 ? pyopencv_from(arrays[0]) : pyopencv_from_generic_vec(arrays)};
    };
    if (dst.pointer || arguments.hasUMat())
        return toPython(results);
    std::vector<Mat> onHost;
    for (const Ptr<UMat>& result : results)
        onHost.push_back(cv_UMat_get(result.get()));
    return toPython(onHost);
}

}  // namespace

PythonDeviceScope::PythonDeviceScope(const std::string& selector) : selector_(selector) {}

DeviceInfo PythonDeviceScope::enter() const {
    openScopes.emplace_back(selector_);
    return currentDevice();
}

void PythonDeviceScope::leave(Object, Object, Object) const {
    if (openScopes.empty())
        CV_Error(Error::StsError, "this thread is in no DeviceScope. Use it in a `with` statement");
    openScopes.pop_back();
}

PythonTrace::PythonTrace(const std::string& timeline) : trace_(std::make_shared<Trace>(timeline)) {}

Object PythonTrace::enter() const {
    const PyEnsureGIL lock;
    return {pyopencv_from(makePtr<PythonTrace>(*this))};
}

void PythonTrace::leave(Object, Object, Object) const {
    stop();
}

void PythonTrace::stop() const {
    trace_->stop();
}

std::vector<TracedFunction> PythonTrace::functions() const {
    return trace_->functions();
}

std::string PythonTrace::table() const {
    return trace_->table();
}

LocalMemory::LocalMemory(size_t bytes) : size(bytes) {}

PythonKernel::PythonKernel(const std::string& source, const std::string& name,
                           const std::string& options)
    : kernel_(source, name, options) {}

void PythonKernel::run(const std::vector<size_t>& items, Object args,
                       const std::vector<size_t>& groupSize) const {
    using Sizes = std::initializer_list<size_t>;
    const Grid grid = withSizes(items, [&](Sizes all) {
        return withSizes(groupSize, [&](Sizes group) { return Grid::ofItems(all, group); });
    });
    const Arguments arguments(args);
    arguments.refuseLongArrays();
    kernel_.launch(grid, arguments.data(), arguments.size());
    arguments.copyBack();
}

PythonElementwise::PythonElementwise(const std::string& parameters, const std::string& expression,
                                     const std::string& helpers)
    : elementwise_(parameters, expression, helpers) {}

Object PythonElementwise::run(Object args, Object dst, Object ddepth, Object mask) const {
    return evaluate(elementwise_, args, dst, depthsOf(ddepth, elementwise_.resultCount()), mask);
}

PythonReduction::PythonReduction(const std::string& parameters, const std::string& map,
                                 const std::string& reduce, const std::string& identity,
                                 const std::string& helpers)
    : reduction_(parameters, map, reduce, identity, helpers) {}

Object PythonReduction::run(Object args, Object dst, Object ddepth, Object mask) const {
    return evaluate(reduction_, args, dst, depthsOf(ddepth, 1), mask);
}

Object PythonReduction::locate(Object args, int ddepth, Object mask) const {
    return evaluate(reduction_, args, Object(), {ddepth, -1}, mask);
}

}  // namespace ocl
}  // namespace cv::cvx

#include "cvx_collector.hpp"
#include "cvx_pool.hpp"

namespace cv::cvx {

/// For the results of a bank. It comes last, as it hides OpenCV's overloads from this namespace.
static PyObject* pyopencv_from(const std::vector<Mat>& arrays) {
    PySafeObject views(PyTuple_New(Py_ssize_t(arrays.size())));
    for (size_t i = 0; isSet(views) && i < arrays.size(); ++i)
        if (PyObject* view = viewOf(arrays[i]); !view || PyTuple_SetItem(views, i, view) < 0)
            return nullptr;
    return views.release();
}

}  // namespace cv::cvx

#endif
