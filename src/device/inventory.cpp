#include "device/inventory.hpp"

#include "base/platform.hpp"
#include "base/text.hpp"
#include "device/selector.hpp"

namespace cv::cvx::runtime {
namespace {

template <typename T>
T deviceValue(cl_device_id id, cl_device_info key) {
    return queryValue<T>(clGetDeviceInfo, id, key);
}

std::string deviceText(cl_device_id id, cl_device_info key) {
    return trimmed(queryText(clGetDeviceInfo, id, key));
}

bool hasExtension(cl_device_id id, const char* name) {
    return deviceText(id, CL_DEVICE_EXTENSIONS).find(name) != std::string::npos;
}

/// A simulator may claim every type. It is listed as a CPU, so that it never displaces a real GPU.
const char* typeName(cl_device_type type) {
    if (type & CL_DEVICE_TYPE_CPU)
        return "CPU";
    if (type & CL_DEVICE_TYPE_GPU)
        return "GPU";
    return type & CL_DEVICE_TYPE_ACCELERATOR ? "ACCELERATOR" : "CUSTOM";
}

/// cvx's kernels are OpenCL C 1.2 source, and count on 64-bit integers and IEEE 754 rounding.
std::string limitationOf(cl_device_id id) {
    if (!deviceValue<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE))
        return "the device has no OpenCL compiler";
    if (deviceText(id, CL_DEVICE_PROFILE) == "EMBEDDED_PROFILE") {
        constexpr cl_device_fp_config needed = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
        if (!hasExtension(id, "cles_khr_int64"))
            return "the device has OpenCL's embedded profile without 64-bit integers";
        if ((deviceValue<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG) & needed) != needed)
            return "the device has OpenCL's embedded profile without IEEE 754's rounding and NaN";
    }
    const std::string version = deviceText(id, CL_DEVICE_VERSION).substr(0, 10);
    if (version == "OpenCL 1.0" || version == "OpenCL 1.1")
        return "the device has only " + version + ", and cvx's kernels need 1.2";
    return {};
}

// PCI's numbers for vendors.
constexpr cl_uint amd = 0x1002, intel = 0x8086, nvidia = 0x10de;

/// OpenCL does not tell, so this follows the makers' data sheets.
int doubleCostOf(cl_uint vendor, const std::string& name, int capability) {
    if (vendor == nvidia && capability > 0)
        return capability % 10 == 0 && capability >= 60 && capability <= 100 ? 2
               : capability >= 86                                            ? 64
                                                                             : 32;
    for (const char* dataCentre : {"gfx906", "gfx908", "gfx90a", "gfx94", "gfx95"})
        if (name.find(dataCentre) != std::string::npos)
            return 2;
    return vendor == amd ? 16 : 4;
}

/// Of unsigned bytes in words. A device may also offer them only as slow emulations.
bool acceleratesDotProducts(cl_device_id id) {
    constexpr cl_device_info packedAcceleration = 0x1075;
    constexpr size_t ofUnsigned = 1;
    return hasExtension(id, "cl_khr_integer_dot_product") &&
           deviceValue<std::array<cl_bool, 6>>(id, packedAcceleration)[ofUnsigned];
}

/// What a GPU does in 0.25 s at a quarter of its peak rate.
double launchBudgetOf(cl_device_id id, cl_uint vendor, int computeUnits) {
    // Intel counts each execution unit. Mobile drivers report clocks of 1 or 5 MHz.
    const int lanes = vendor == nvidia || vendor == amd ? 64 : vendor == intel ? 8 : 16;
    const double hertz =
        1e6 * std::max(deviceValue<cl_uint>(id, CL_DEVICE_MAX_CLOCK_FREQUENCY), cl_uint(400));
    return 0.25 * computeUnits * lanes * hertz / 4;
}

ocl::DeviceInfo queryInfo(cl_device_id id) {
    ocl::DeviceInfo info;
    info.selector.clear();
    info.name = deviceText(id, CL_DEVICE_NAME);
    info.platform = trimmed(queryText(
        clGetPlatformInfo, deviceValue<cl_platform_id>(id, CL_DEVICE_PLATFORM), CL_PLATFORM_NAME));
    info.type = typeName(deviceValue<cl_device_type>(id, CL_DEVICE_TYPE));
    info.version = deviceText(id, CL_DEVICE_VERSION);
    info.driverVersion = deviceText(id, CL_DRIVER_VERSION);
    info.memory = deviceValue<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE);
    info.maxAllocation = deviceValue<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    info.computeUnits = int(deviceValue<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS));
    info.fp64 = hasExtension(id, "cl_khr_fp64");
    info.sharesHostMemory = deviceValue<cl_bool>(id, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
    info.limitation = limitationOf(id);
    return info;
}

Inventory takeInventory() {
    Inventory found;
    if (disablingVariable() || !cv::ocl::haveOpenCL())
        return found;
    for (cl_platform_id platform : listHandles<cl_platform_id>(clGetPlatformIDs))
        for (cl_device_id id :
             listHandles<cl_device_id>(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
            found.ids.push_back(id);
            found.devices.push_back(queryInfo(id));
        }
    assignSelectors(found.devices);
    return found;
}

}  // namespace

const Inventory& inventory() {
    static const Inventory& all = *new Inventory(takeInventory());
    return all;
}

const char* disablingVariable() {
    for (const char* name : {"OPENCV_OPENCL_RUNTIME", "OPENCV_OPENCL_DEVICE"})
        if (lowered(trimmed(platform::environmentValue(name))) == "disabled")
            return name;
    return nullptr;
}

ocl::DeviceInfo describe(cl_device_id id) {
    const Inventory& all = inventory();
    const auto known = std::find(all.ids.begin(), all.ids.end(), id);
    return known == all.ids.end() ? queryInfo(id) : all.devices[known - all.ids.begin()];
}

DeviceTraits traitsOf(cl_device_id id) {
    const ocl::DeviceInfo info = describe(id);
    DeviceTraits traits;
    // Mesa's llvmpipe runs work items in vector lanes, as a GPU does, and cuts long loops short.
    traits.isCpu = info.type == "CPU" && info.name.rfind("llvmpipe", 0) != 0;
    traits.fp64 = info.fp64;
    traits.verifies = lowered(trimmed(platform::environmentValue("CVX_VERIFY"))) != "disabled";
    traits.denormals =
        deviceValue<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM;
    traits.computeUnits = std::max(info.computeUnits, 1);
    traits.floatLanes = int(deviceValue<cl_uint>(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT));
    traits.maxGroupSize =
        queryValue<size_t>(orThrow(clGetDeviceInfo), id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    traits.localMemory =
        queryValue<cl_ulong>(orThrow(clGetDeviceInfo), id, CL_DEVICE_LOCAL_MEM_SIZE);
    traits.constantMemory =
        queryValue<cl_ulong>(orThrow(clGetDeviceInfo), id, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
    traits.maxAllocation = info.maxAllocation;
    // Other platforms can drive NVIDIA's GPUs too, but only NVIDIA's compiler takes inline PTX.
    if (info.platform == "NVIDIA CUDA" && hasExtension(id, "cl_nv_device_attribute_query")) {
        constexpr cl_device_info capabilityMajor = 0x4000, capabilityMinor = 0x4001;
        traits.ptxArch = int(10 * deviceValue<cl_uint>(id, capabilityMajor) +
                             deviceValue<cl_uint>(id, capabilityMinor));
    }
    if (!traits.isCpu) {
        const auto vendor = deviceValue<cl_uint>(id, CL_DEVICE_VENDOR_ID);
        traits.doubleCost = doubleCostOf(vendor, info.name, traits.ptxArch);
        traits.dotsBytes = traits.ptxArch >= 61 || acceleratesDotProducts(id);
        traits.fewRegisters = vendor != nvidia && vendor != amd;
        traits.launchBudget = launchBudgetOf(id, vendor, traits.computeUnits);
    }
    return traits;
}

}  // namespace cv::cvx::runtime

std::vector<cv::cvx::ocl::DeviceInfo> cv::cvx::ocl::listDevices() {
    return runtime::inventory().devices;
}
