// How windows are cut up, and which way a Gaussian takes.
#include "base/tiles.hpp"
#include "ops/smoothing/job.hpp"

namespace cv::cvx::smoothing {

image::Ring ringOfSums(Size window, bool sumsDown) {
    using Lookups = image::Ring::Lookups;
    std::vector<Lookups> merges;
    // Each line sums four of the one before it, and a side's digits in base 4 tell how many of each
    // it takes. The shortest come last, so that their lines need not keep many rows.
    const auto sumAlong = [&](Point direction, int side, int mostPieces) {
        int length = 1;
        for (; side > mostPieces * length; length *= 4) {
            const int line = int(merges.size());
            Lookups& four = merges.emplace_back();
            for (int i = 0; i < 4; ++i)
                four.push_back({line, direction * i * length});
        }
        Lookups whole;
        for (int line = int(merges.size()), done = 0; done < side; length /= 4, --line)
            for (; done + length <= side; done += length)
                whole.push_back({line, direction * done});
        merges.push_back(std::move(whole));
    };
    if (sumsDown && window.height > 1)
        sumAlong({0, 1}, window.height, 9);
    if (window.width > 1 || merges.empty())
        sumAlong({1, 0}, window.width, 7);
    return {window, std::move(merges)};
}

void forEachHostTile(const Mat& dst, Size window, int planes,
                     const std::function<void(Rect)>& run) {
    constexpr int lineElements = 2048;
    const double operations =
        (dst.depth() == CV_64F ? 20 : 8) * double(dst.total()) * dst.channels() * planes;
    const int widest = std::max(lineElements / planes / dst.channels(), 4 * window.width);
    // A grid that the threads do not affect gives the same bits on every machine.
    const int rows = std::max(128, 4 * window.height);
    const int across = divUp(dst.cols, widest), down = divUp(dst.rows, rows);
    const Size tile(divUp(dst.cols, across), divUp(dst.rows, down));
    runtime::forEachTile(dst.size(), tile, operations, [&] { return std::cref(run); });
}

Bell planGaussian(Size window, int depth, bool isOnDevice) {
    const int longest = std::max(window.width, window.height);
    if (longest == 1)
        return Bell::Copy;
    return !isOnDevice && depth == CV_8U && longest <= longestByteBell ? Bell::Bytes
                                                                       : Bell::Convolution;
}

}  // namespace cv::cvx::smoothing
