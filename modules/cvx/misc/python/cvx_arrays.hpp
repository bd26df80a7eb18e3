// How cvx's functions take arrays: as OpenCV's do, and also as bool masks and as cubes of any
// number of bands. Part of pyopencv_cvx.hpp.
#ifndef OPENCV_CVX_ARRAYS_HPP
#define OPENCV_CVX_ARRAYS_HPP

#include <string_view>

namespace cv::cvx {

/// For a PySafeObject, which in OpenCV 4.6 is no condition by itself.
static bool isSet(PyObject* object) {
    return object != nullptr;
}

static bool isUMat(PyObject* object) {
    Ptr<UMat>* array = nullptr;
    return pyopencv_UMat_getp(object, array);
}

/// Whether `object` is the UMat of another OpenCV in this process, such as opencv-python's.
static bool isForeignUMat(PyObject* object) {
    if (PyArray_Check(object) || isUMat(object))
        return false;
    PySafeObject name(
        PyObject_GetAttrString(reinterpret_cast<PyObject*>(Py_TYPE(object)), "__name__"));
    return PyUnicode_CompareWithASCIIString(name, "UMat") == 0;
}

static std::string foreignUMatMessage(const std::string& name) {
#ifdef CVX_WHEEL
    const char* own = "cvx.UMat";
#else
    const char* own = "the UMat of the cv2 that has cvx";
#endif
    return name + " is a UMat of another OpenCV, whose device memory this one cannot reach. Make " +
           "UMats with " + own + ", or pass the array from its get()";
}

/// As in a sliding window or a broadcast. OpenCV takes such a view as it is, and then reads other
/// values.
static bool rowsOverlap(PyObject* object) {
    if (!PyArray_Check(object))
        return false;
    auto* array = reinterpret_cast<PyArrayObject*>(object);
    const npy_intp *sizes = PyArray_DIMS(array), *strides = PyArray_STRIDES(array);
    npy_intp extent = PyArray_ITEMSIZE(array);
    for (int i = PyArray_NDIM(array) - 1; i >= 0; --i) {
        if (sizes[i] <= 1)
            continue;
        if (strides[i] < extent)
            return !PyArray_IS_C_CONTIGUOUS(array);
        extent = strides[i] * sizes[i];
    }
    return false;
}

/// OpenCV's converter, for a Mat or a UMat. More bands than a pixel has channels give a third
/// dimension, as they do in OpenCV 4.6.
template <typename Array>
static bool toArray(PyObject* object, Array& array, const ArgInfo& info) try {
    if (!object || object == Py_None)
        return pyopencv_to(object, array, info);
    if (isForeignUMat(object))
        return failmsg("%s", foreignUMatMessage(info.name).c_str());
    if (!info.outputarg && rowsOverlap(object)) {
        PySafeObject packed(PyArray_NewCopy(reinterpret_cast<PyArrayObject*>(object), NPY_CORDER));
        return isSet(packed) && toArray(packed, array, info);
    }
#if CV_VERSION_MAJOR >= 5
    constexpr uint32_t isOutput = 1, hasNoChannels = 8;
    if (auto* given = reinterpret_cast<PyArrayObject*>(object);
        PyArray_Check(object) && PyArray_NDIM(given) == 3 && PyArray_DIM(given, 2) > CV_CN_MAX)
        return pyopencv_to(object, array,
                           ArgInfo(info.name, hasNoChannels | (info.outputarg ? isOutput : 0)));
#endif
    return pyopencv_to(object, array, info);
} catch (const std::exception& error) {
    PyErr_Format(opencv_error, "Conversion error: %s, what: %s", info.name, error.what());
    return false;
}

/// The converter of stock functions, which the wheel extends.
template <typename Array>
static bool toStockArray(PyObject* object, Array& array, const ArgInfo& info) {
#ifdef CVX_WHEEL
    return ::pyopencv_to_safe<Array>(object, array, info);
#else
    return toArray(object, array, info);
#endif
}

/// An input of bool is taken for one of bytes.
template <typename Array>
static bool toOwnArray(PyObject* object, Array& array, const ArgInfo& info) {
#if CV_VERSION_MAJOR >= 5
    const bool isConverted = toStockArray(object, array, info);
    if (isConverted && !info.outputarg && array.depth() == CV_Bool)
        array.flags = (array.flags & ~CV_MAT_DEPTH_MASK) | CV_8U;
    return isConverted;
#else
    auto* given = reinterpret_cast<PyArrayObject*>(object);
    if (!object || info.outputarg || !PyArray_Check(object) || PyArray_TYPE(given) != NPY_BOOL)
        return toStockArray(object, array, info);
    PySafeObject bytes(PyArray_View(given, PyArray_DescrFromType(NPY_UINT8), nullptr));
    return isSet(bytes) && toStockArray(bytes, array, info);
#endif
}

static bool isList(PyObject* object) {
    return PyList_Check(object) || PyTuple_Check(object);
}

template <typename Array>
static bool toOwnArrays(PyObject* object, std::vector<Array>& arrays, const ArgInfo& info) {
    if (!object || !isList(object))
        return ::pyopencv_to_safe(object, arrays, info);
    arrays.resize(PySequence_Size(object));
    for (size_t i = 0; i < arrays.size(); ++i) {
        PySafeObject item(PySequence_GetItem(object, Py_ssize_t(i)));
        if (!isSet(item) || !toOwnArray(item, arrays[i], info))
            return false;
    }
    return true;
}

/// An array in the Mat's own memory. OpenCV's converter would copy it.
static PyObject* viewOf(const Mat& array) {
    const bool mayBeNumPys = array.allocator && array.allocator != Mat::getDefaultAllocator();
    if (array.empty() || array.dims != 2 || mayBeNumPys)
        return pyopencv_from(array);
    PySafeObject sample(pyopencv_from(Mat(1, 1, array.depth()))),
        owner(PyCapsule_New(new Mat(array), nullptr, [](PyObject*capsule) {
            delete static_cast<Mat*>(PyCapsule_GetPointer(capsule, nullptr));
        }));
    if (!isSet(sample) || !isSet(owner))
        return nullptr;
    auto* like = reinterpret_cast<PyArrayObject*>(static_cast<PyObject*>(sample));
    if (size_t(PyArray_STRIDE(like, 1)) != array.elemSize1())  // A depth that NumPy lacks.
        return pyopencv_from(array);
    npy_intp shape[] = {array.rows, array.cols, array.channels()};
    npy_intp steps[] = {npy_intp(array.step[0]), npy_intp(array.step[1]), PyArray_STRIDE(like, 1)};
    PyObject* view =
        PyArray_New(&PyArray_Type, array.channels() > 1 ? 3 : 2, shape, PyArray_TYPE(like), steps,
                    array.data, 0, NPY_ARRAY_WRITEABLE, nullptr);
    if (view)
        PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(view), owner.release());
    return view;
}

/// Beside a UMat, OpenCV uploads every array. These would come straight back, and the call would
/// wait for the device both times.
static bool isReadOnHost(std::string_view name) {
    return name == "kernel" || name == "kernelX" || name == "kernelY" || name == "footprint" ||
           name == "psf" || name == "templ";
}

// Each generated function uses its own namespace, so only cvx's prefer these to OpenCV's template.

static bool pyopencv_to_safe(PyObject* object, Mat& array, const ArgInfo& info) {
    return toOwnArray(object, array, info);
}

static bool pyopencv_to_safe(PyObject* object, UMat& array, const ArgInfo& info) try {
    if (!object || !PyArray_Check(object) || !isReadOnHost(info.name))
        return toOwnArray(object, array, info);
    Mat given;
    if (!toOwnArray(object, given, info))
        return false;
    array.allocator = Mat::getStdAllocator();
    given.copyTo(array);
    return true;
} catch (const std::exception& error) {
    return failmsg("%s cannot be copied: %s", info.name, error.what());
}

static bool pyopencv_to_safe(PyObject* object, std::vector<Mat>& arrays, const ArgInfo& info) {
    return toOwnArrays(object, arrays, info);
}

static bool pyopencv_to_safe(PyObject* object, std::vector<UMat>& arrays, const ArgInfo& info) {
    return toOwnArrays(object, arrays, info);
}

/// None gives a storage that is not open, and not a null pointer. OpenCV 4.6 does so itself.
[[maybe_unused]] static bool pyopencv_to_safe(PyObject* object, Ptr<FileStorage>& storage,
                                              const ArgInfo& info) {
    storage = makePtr<FileStorage>();
    return ::pyopencv_to_safe(object, storage, info);
}

namespace ocl {
using cvx::pyopencv_to_safe;
}

}  // namespace cv::cvx

#endif
