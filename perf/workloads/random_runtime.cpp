// The sweep's kinds of custom kernel, transfer and shared work.
#include "workloads/random_case.hpp"

#include <opencv2/cvx.hpp>
#include <opencv2/imgproc.hpp>

#include <map>

namespace workloads {
namespace {

using cv::InputArray;
using cv::Mat;
using cv::OutputArray;
using cv::UMat;

constexpr double maxFrameValues = 2.5e8, maxPoolValues = 7e8;

/// Gives the current device's own T, which `make` makes on first use.
template <typename T, typename Make>
auto oneForEachDevice(Make make) {
    return [=, made = std::make_shared<std::map<void*, std::unique_ptr<T>>>()]() -> T& {
        auto& own = (*made)[cv::ocl::useOpenCL() ? cv::ocl::Device::getDefault().ptr() : nullptr];
        if (!own)
            own = make();
        return *own;
    };
}

auto poolOfTheDevice() {
    return oneForEachDevice<cvx::ocl::DevicePool>(
        [] { return std::make_unique<cvx::ocl::DevicePool>(cvx::ocl::currentDevice().selector); });
}

/// Stock OpenCV refuses to filter the other depths.
bool stockFilters(const Draw& d) {
    return d.depth != CV_8S && d.depth != CV_32S;
}

void kernel(Workload& w, Draw d) {
    static const cvx::ocl::Kernel scale(R"(
        kernel void scale(CVX_IN(src), CVX_OUT(dst), float gain) {
            const int x = get_global_id(0), y = get_global_id(1);
            cvx_store(dst, x, y, gain * cvx_load(src, x, y));
        })",
                                        "scale");
    static const cv::ocl::ProgramSource stockSource(R"(
        #ifdef cl_khr_fp64
        #pragma OPENCL EXTENSION cl_khr_fp64 : enable
        #endif
        #define noconvert
        kernel void scale(global const uchar* src, int srcStep, int srcOffset, global uchar* dst,
                          int dstStep, int dstOffset, int rows, int cols, float gain) {
            const int x = get_global_id(0), y = get_global_id(1);
            if (x >= cols || y >= rows)
                return;
            global const T* from = (global const T*)(src + y * srcStep + srcOffset) + x * CN;
            global T* to = (global T*)(dst + y * dstStep + dstOffset) + x * CN;
            for (int c = 0; c < CN; ++c)
                to[c] = CONVERT(gain * from[c]);
        })");
    w.needsDevice = true;
    w.bytes *= 2;
    w.flops = d.values();
    w.cvx = [](InputArray in, OutputArray out) {
        out.create(in.size(), in.type());
        scale.run(in.size(), in.getUMat(), out.getUMatRef(), 0.5F);
    };
    const std::string type = cv::ocl::typeToStr(d.depth);
    const std::string options =
        "-D T=" + type + " -D CN=" + std::to_string(d.channels) +
        " -D CONVERT=" + (d.depth < CV_32F ? "convert_" + type + "_sat_rte" : "noconvert");
    // A cv::ocl::Kernel serves one launch, and its offsets have 32 bits.
    if (w.bytes < INT_MAX)
        w.stock = [=](InputArray in, OutputArray out) {
            out.create(in.size(), in.type());
            const UMat src = in.getUMat();
            size_t grid[] = {size_t(d.cols), size_t(d.rows)};
            CV_Assert(cv::ocl::Kernel("scale", stockSource, options)
                          .args(cv::ocl::KernelArg::ReadOnlyNoSize(src),
                                cv::ocl::KernelArg::WriteOnly(out.getUMatRef()), 0.5F)
                          .run(2, grid, nullptr, false));
        };
}

void elementwise(Workload& w, Draw d) {
    static const cvx::ocl::Elementwise blend("a, x, b, y", "a * x + b * y");
    const Operand y([=] { return randomMatrix(d.rows, d.cols, CV_MAKETYPE(d.depth, d.channels)); });
    w.needsDevice = true;
    w.bytes *= 3;
    w.flops = 3 * d.values();
    w.cvx = [=](InputArray in, OutputArray out) {
        blend.run(out.getUMatRef(), 0.3, in.getUMat(), 0.7, y.like(in).getUMat());
    };
    w.stock = [=](InputArray in, OutputArray out) {
        cv::addWeighted(in, 0.3, y.like(in), 0.7, 0, out);
    };
}

void reduction(Workload& w, Draw d) {
    static const cvx::ocl::Reduction sum("x", "x");
    w.needsDevice = true;
    w.flops = d.values();
    w.cvx = [](InputArray in, OutputArray) { sum(in.getUMat()); };
    w.stock = [](InputArray in, OutputArray) { cv::sum(in); };
}

void upload(Workload& w, Draw /*d*/) {
    w.needsDevice = w.takesMat = true;
    w.cvx = [](InputArray in, OutputArray out) { cvx::ocl::upload(in.getMat(), out.getUMatRef()); };
    w.stock = [](InputArray in, OutputArray out) { in.getMat().copyTo(out); };
}

void download(Workload& w, Draw /*d*/) {
    w.needsDevice = w.givesMat = true;
    w.cvx = [](InputArray in, OutputArray out) {
        cvx::ocl::download(in.getUMat(), out.getMatRef());
    };
    w.stock = [](InputArray in, OutputArray out) { in.getUMat().copyTo(out); };
}

/// Draws a filter that goes from the host to the host, and sets `stock` to do it `times` times.
Mat describeFilter(Workload& w, Draw& d, int times) {
    const int taps = 1 + 2 * logUniform(d.rng, 1, 5);
    Mat weights = randomMatrix(taps, taps, CV_32F);
    weights /= cv::sum(weights)[0];
    w.takesMat = w.givesMat = true;
    w.description += cv::format(", k = %d", taps);
    w.bytes *= 2 * times;
    w.flops = 2 * d.values() * taps * taps * times;
    if (!stockFilters(d))
        return weights;
    w.stock = [=, buffers = oneForEachDevice<std::array<UMat, 2>>([] {
                      return std::make_unique<std::array<UMat, 2>>();
                  })](InputArray in, OutputArray out) {
        auto& [frame, result] = buffers();
        for (int i = 0; i < times; ++i) {
            in.copyTo(frame);
            cv::filter2D(frame, result, -1, weights);
            result.copyTo(out);
        }
    };
    return weights;
}

void pipeline(Workload& w, Draw d) {
    constexpr int frames = 8;
    w.isOnOtherThread = true;
    const Mat weights = describeFilter(w, d, frames);
    w.cvx =
        [pipelineHere = oneForEachDevice<cvx::ocl::FramePipeline>([=] {
             return std::make_unique<cvx::ocl::FramePipeline>([=](const UMat& frame, UMat& result) {
                 cvx::filter2D(frame, result, -1, weights);
             });
         })](InputArray in, OutputArray out) {
            cvx::ocl::FramePipeline& stream = pipelineHere();
            for (int pushed = 0; pushed < frames || !stream.empty();)
                if (pushed < frames && !stream.full()) {
                    stream.push(in.getMat());
                    ++pushed;
                } else {
                    out.getMatRef() = stream.pop();
                }
        };
}

void convolveInPool(Workload& w, Draw d) {
    const Mat weights = describeFilter(w, d, 1);
    w.cvx = [=, pool = poolOfTheDevice()](InputArray in, OutputArray out) {
        cvx::convolve(pool(), in, out, weights,
                      {-1, cvx::CONVOLVE_SAME, cv::BORDER_DEFAULT | cv::BORDER_ISOLATED});
    };
}

template <bool accumulates>
void covarianceInPool(Workload& w, Draw d) {
    w.takesMat = w.givesMat = true;
    w.description += " to " + depthName(d.resultDepth);
    w.flops = d.values() * ((d.channels > 1 ? d.channels : d.cols) + 1);
    w.cvx = [=, pool = poolOfTheDevice()](InputArray in, OutputArray out) {
        if (accumulates) {
            cvx::CovarianceAccumulator sums;
            cvx::accumulate(pool(), in, sums);
            sums.result(out, cv::noArray(), 1, d.resultDepth);
        } else {
            cvx::covariance(pool(), in, out, cv::noArray(), {}, cv::noArray(), cv::noArray(), 1,
                            d.resultDepth);
        }
    };
    // Stock OpenCV has no covariance on a device, and refuses the other depths.
    if (stockFilters(d) && d.depth <= d.resultDepth)
        w.stock = [=](InputArray in, OutputArray out) {
            Mat mean;
            cv::calcCovarMatrix(asRows(in.getMat()), out, mean,
                                cv::COVAR_NORMAL | cv::COVAR_ROWS | cv::COVAR_SCALE, d.resultDepth);
        };
}

const KindRegistration registration([] {
    return std::vector<Kind>{
        {"custom/kernel", Input::Image, maxFrameValues, kernel},
        {"custom/elementwise", Input::Image, maxFrameValues, elementwise},
        {"custom/reduction", Input::Image, maxFrameValues, reduction},
        {"transfer/upload", Input::Image, maxFrameValues, upload},
        {"transfer/download", Input::Image, maxFrameValues, download},
        {"transfer/pipeline", Input::Image, maxFrameValues, pipeline},
        {"pool/covariance", Input::RowsOrPixels, maxPoolValues, covarianceInPool<false>},
        {"pool/accumulate", Input::RowsOrPixels, maxPoolValues, covarianceInPool<true>},
        {"pool/convolve", Input::Image, maxPoolValues, convolveInPool}};
});

}  // namespace
}  // namespace workloads
