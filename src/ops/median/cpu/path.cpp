#include "ops/median/cpu/path.hpp"

#include "image/rows.hpp"
#include "ops/median/cpu/program.hpp"

namespace cv::cvx::median {

namespace {

/// False if histograms are faster.
bool runNetwork(const Job<Mat>& job) {
    const Window& window = job.window;
    if (window.skipsMissing() || std::max(window.size().width, window.size().height) > 25)
        return false;
    if (runSmallMedianOnCpu(job))
        return true;
    // What histograms take for an output, in steps on a whole vector.
    const int keyBytes = int(job.dst.elemSize1());
    const double histograms =
        (keyBytes == 1 ? 11 : 24) + (window.isRectangle() ? 0 : 3 * window.size().width);
    const auto network = window.network({4, job.dst.rows == 1 ? 1 : 4});
    // A small image leaves lanes empty, even when it is cut into pieces of 32 rows.
    const double columns = double(job.dst.total()) / std::min(job.dst.rows, 32);
    const double filled = std::clamp(columns * keyBytes / Program::slotBytes, 0.2, 1.0);
    if (double(network->steps.size()) * keyBytes >
        filled * histograms * network->tile.area() * image::vectorBytes())
        return false;
    runNetworkOnCpu(job, *network);
    return true;
}

/// Such a signal lies in memory as a row does, along which vectors run.
bool isWholeColumn(const Job<Mat>& job) {
    const Window& window = job.window;
    return job.source.image.cols == 1 && window.size().width == 1 && window.isRectangle() &&
           !window.skipsMissing() && job.source.image.isContinuous() && job.dst.isContinuous();
}

}  // namespace

const char* filterOnCpu(const Job<Mat>& job) {
    if (job.window.size() == Size(1, 1) && !job.window.skipsMissing()) {
        image::copyArea(job.source, {}, job.dst);
        return "network";
    }
    if (isWholeColumn(job)) {
        const Window across(Size(job.window.area(), 1), job.window.percent(), false);
        Job<Mat> row{across, job.source, {}, {}, job.dst.reshape(0, 1)};
        row.source.image = job.source.image.reshape(0, 1);
        std::swap(row.source.origin.x, row.source.origin.y);
        return filterOnCpu(row);
    }
    if (runNetwork(job))
        return "network";
    slideHistogramsOnCpu(job);
    return "histograms";
}

}  // namespace cv::cvx::median
