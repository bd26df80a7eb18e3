#include "workloads/workload.hpp"

namespace workloads {
namespace {

std::vector<std::vector<Workload> (*)()>& makers() {
    static std::vector<std::vector<Workload> (*)()> registered;
    return registered;
}

}  // namespace

Registration::Registration(std::vector<Workload> (*make)()) noexcept {
    makers().push_back(make);
}

const std::vector<Workload>& all() {
    static const std::vector<Workload> list = [] {
        std::vector<Workload> joined;
        for (const auto make : makers())
            for (Workload& workload : make())
                joined.push_back(std::move(workload));
        return joined;
    }();
    return list;
}

cv::Mat randomMatrix(int rows, int cols, int type) {
    static const double ranges[][2] = {{0, 256},    {-128, 128}, {0, 65536}, {-32768, 32768},
                                       {-1e9, 1e9}, {0, 255},    {0, 255}};
    const double* range = ranges[CV_MAT_DEPTH(type)];
    cv::Mat matrix(rows, cols, type);
    constexpr int stripes = 64;
    cv::parallel_for_({0, stripes}, [&](const cv::Range& mine) {
        for (int stripe = mine.start; stripe < mine.end; ++stripe) {
            const cv::Mat part = matrix.rowRange(int(int64(rows) * stripe / stripes),
                                                 int(int64(rows) * (stripe + 1) / stripes));
            if (!part.empty())
                cv::RNG(0x9e3779b97f4a7c15 * (stripe + 1))
                    .fill(part.reshape(1), cv::RNG::UNIFORM, range[0], range[1]);
        }
    });
    return matrix;
}

}  // namespace workloads
