// Shows Python's cycle collector the objects that a wrapped C++ object keeps. The types that OpenCV
// generates hide them, so a subtype is registered in place of each. Part of pyopencv_cvx.hpp.
#ifndef OPENCV_CVX_PYTHON_COLLECTOR_HPP
#define OPENCV_CVX_PYTHON_COLLECTOR_HPP

namespace cv::cvx {

/// The `v` of a `Wrapper` points to an object whose `kept()` is a list. Clearing that breaks any
/// cycle, so the type needs no tp_clear.
template <typename Wrapper>
static PyObject* collectedSubtype(PyObject* base, const char* name) {
    const traverseproc traverse = [](PyObject* self, visitproc visit, void* arg) {
        Py_VISIT(Py_TYPE(self));
        if (const auto* wrapped = reinterpret_cast<Wrapper*>(self)->v.get())
            Py_VISIT(wrapped->kept());
        return 0;
    };
    const destructor deallocate = [](PyObject* self) {
        const PySafeObject type(reinterpret_cast<PyObject*>(Py_TYPE(self)));
        PyObject_GC_UnTrack(self);
        std::destroy_at(&reinterpret_cast<Wrapper*>(self)->v);
        PyObject_GC_Del(self);
    };
    PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse)},
                           {Py_tp_dealloc, reinterpret_cast<void*>(deallocate)},
                           {0, nullptr}};
    PyType_Spec spec = {name, sizeof(Wrapper), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
    PySafeObject bases(PyTuple_Pack(1, base));
    return isSet(bases) ? PyType_FromSpecWithBases(&spec, bases) : nullptr;
}

}  // namespace cv::cvx

/// OpenCV's own, which cv2.cpp defines.
static bool registerNewType(PyObject*, const char*, PyObject*, const std::string&);

/// The module's initialisation passes a literal scope, and so prefers this overload.
static bool registerNewType(PyObject* root, const char* name, PyObject* type, const char* scope) {
    if (type != reinterpret_cast<PyObject*>(pyopencv_cvx_ocl_PythonFramePipeline_TypePtr))
        return registerNewType(root, name, type, std::string(scope));
    PyObject* subtype = cvx::collectedSubtype<pyopencv_cvx_ocl_PythonFramePipeline_t>(
        type, MODULESTR ".cvx.ocl.FramePipeline");
    Py_XINCREF(subtype);  // OpenCV 4.6 steals a reference for the name, and one for its alias.
    return subtype && registerNewType(root, name, subtype, std::string(scope));
}

#endif
