#include "image/counts.hpp"
#include "ops/components/paths.hpp"

#include <opencv2/imgproc.hpp>

namespace cv::cvx::components {
namespace {

using namespace image;
using namespace runtime;

/// The twin of the struct in runs.cl.
struct Shape {
    Shape(Size size, Neighbourhood neighbourhood)
        : cols(size.width), rows(size.height), bandRows(neighbourhood.bandRows),
          across(divUp(cols, 32)), words(across * divUp(rows, bandRows)),
          isDiagonal(neighbourhood.isDiagonal) {}
    int cols, rows, bandRows, across, words, isDiagonal;
};

/// The runs of a mask, united into components. See label.cl.
class Forest {
public:
    Forest(const UMat& mask, Neighbourhood neighbourhood, const DeviceTraits& device)
        : device_(device), shape_(mask.size(), neighbourhood), group_(countingGroup(device)),
          tileAcross_(std::min(group_, device.isCpu ? 32 : 8)), span_(device.isCpu ? 32 : 4),
          groups_(divUp(shape_.words, group_)), words_(8 * size_t(shape_.words)),
          parents_(4 * size_t(shape_.words) * std::min(divUp(mask.cols, 2), 16)),
          tileRoots_(2 * size_t(shape_.words)), counts_(4 * size_t(groups_ + 1)) {
        defines_.set("GROUP", group_).set("SPAN", span_).set("PTX", device.ptxArch >= 70);
        const int bands = shape_.words / shape_.across;
        defines_.set("TILE_ACROSS", tileAcross_);
        const unsigned flip = neighbourhood.takesZeros ? ~0u : 0u;
        if (device.isCpu) {
            labelInStripes(mask, flip, bands);
            return;
        }
        run("labelTiles", tiledItems(), reads(mask), Plane(mask), flip, shape_, words_.arg(),
            parents_.arg(), tileRoots_.arg());
        const size_t topItems = size_t((bands - 1) / (group_ / tileAcross_)) * shape_.across * 16;
        run("joinTiles", topItems + 2 * size_t((shape_.across - 1) / tileAcross_) * bands, shape_,
            topItems, words_.arg(), parents_.arg());
    }

    /// Comes before count(), paint() and describe().
    void number() const {
        run("numberRoots", shape_.words, shape_, tileRoots_.arg(), parents_.arg(), counts_.arg());
        scanCounts(counts_, groups_, device_);
    }

    int count() const { return readCounts(counts_, groups_)(0) + 1; }

    void paint(const UMat& labels) const {
        run("paintLabels", size_t(shape_.words) * (32 / span_), shape_, words_.arg(),
            parents_.arg(), counts_.arg(), writes(labels), Plane(labels),
            int(labels.depth() == CV_16U));
    }

    void describe(int count, const UMat& stats, const UMat& centroids) const {
        const size_t tableWords = 9 * size_t(count);
        const Scratch table(4 * tableWords);
        clearCounts(table, tableWords, device_);
        run("summariseShapes", tiledItems(), shape_, words_.arg(), parents_.arg(), counts_.arg(),
            table.arg());
        run("finishShapes", count, table.arg(), count, writes(stats), Plane(stats),
            writes(centroids), Plane(centroids));
    }

    void paintAllButOutside(const UMat& dst) const {
        run("markOutside", shape_.words, shape_, words_.arg(), tileRoots_.arg(), parents_.arg());
        run("paintFilled", shape_.words, shape_, words_.arg(), parents_.arg(), writes(dst),
            Plane(dst));
    }

private:
    void labelInStripes(const UMat& mask, unsigned flip, int bands) const {
        const int stripeBands = std::max(divUp(bands, 4 * device_.computeUnits), 16),
                  stripes = divUp(bands, stripeBands);
        runItems(kernel("labelStripes"), stripes, 1, double(mask.total()), device_, reads(mask),
                 Plane(mask), flip, shape_, stripeBands, words_.arg(), parents_.arg(),
                 tileRoots_.arg());
        if (stripes > 1)
            kernel("joinStripes")
                .run(ocl::Grid::ofGroups({size_t(stripes - 1)}, {1}), shape_, stripeBands,
                     words_.arg(), parents_.arg());
    }

    ocl::Kernel kernel(const char* name) const {
        return builtinKernel(device_.isCpu ? "components/label_serial.cl" : "components/label.cl",
                             name, defines_);
    }

    size_t tiledItems() const {
        return alignSize(shape_.across, tileAcross_) *
               alignSize(shape_.words / shape_.across, group_ / tileAcross_);
    }

    template <typename... Args>
    void run(const char* name, size_t items, const Args&... args) const {
        runItems(kernel(name), items, group_, 32.0 * shape_.bandRows * shape_.words, device_,
                 args...);
    }

    const DeviceTraits& device_;
    Shape shape_;
    int group_, tileAcross_, span_, groups_;
    Scratch words_, parents_, tileRoots_, counts_;
    Defines defines_;
};

/// The twin of the struct in labels.cl.
struct Labels {
    Labels(const UMat& labels, int labelCount)
        : plane(labels), cols(labels.cols), rows(labels.rows), count(labelCount),
          isShort(labels.depth() == CV_16U) {}

    static int stripLength(const DeviceTraits& device) { return device.isCpu ? 1024 : 32; }
    size_t strips(const DeviceTraits& device) const {
        const Size size = device.isCpu ? Size(rows, cols) : Size(cols, rows);
        return size_t(size.width) * divUp(size.height, stripLength(device));
    }
    static Defines defines(int group, const DeviceTraits& device) {
        return Defines()
            .set("GROUP", group)
            .set("STRIP", stripLength(device))
            .set("ALONG_ROWS", device.isCpu);
    }

    Plane plane;
    int cols, rows, count, isShort;
};

}  // namespace

int label(const UMat& mask, const Labelling& request, const DeviceTraits& device) {
    const Forest forest(mask, request.neighbourhood, device);
    forest.number();
    // The device need not idle while the count is read, if no count can be refused.
    const bool describes = request.stats.needed() || request.centroids.needed();
    int count = 0;
    if (describes || request.type == CV_16U)
        request.checkCount(count = forest.count());

    const OptionalOutput labels(request.labels, mask.size(), request.type, {mask});
    const OptionalOutput stats(request.stats, {CC_STAT_MAX, count}, CV_32S, {mask});
    const OptionalOutput centroids(request.centroids, {2, count}, CV_64F, {mask});
    if (request.labels.needed())
        forest.paint(labels.array());
    if (describes)
        forest.describe(count, stats.array(), centroids.array());
    if (count == 0)
        count = forest.count();
    for (const OptionalOutput* output : {&labels, &stats, &centroids})
        output->commit();
    return count;
}

void labelInto(const UMat& mask, Neighbourhood neighbourhood, const UMat& labels,
               const DeviceTraits& device) {
    const Forest forest(mask, neighbourhood, device);
    forest.number();
    forest.paint(labels);
}

void fill(const UMat& mask, Neighbourhood background, OutputArray dst, const DeviceTraits& device) {
    const DeviceOutput output(dst, mask.size(), CV_8U, {mask});
    Forest(mask, background, device).paintAllButOutside(output.array());
    output.commit();
}

int remove(const UMat& labels, const Removal& request, OutputArray dst,
           const DeviceTraits& device) {
    const Labels layout(labels, request.count);
    const int group = countingGroup(device), groups = divUp(request.count, group);
    const auto run = [&](const char* name, size_t items, const auto&... args) {
        runItems(builtinKernel("components/remove.cl", name, Labels::defines(group, device)), items,
                 group, double(items) * Labels::stripLength(device), device, args...);
    };
    const size_t tableWords = 1 + 2 * size_t(request.count);
    const Scratch table(4 * tableWords), counts(4 * size_t(groups + 2));
    clearCounts(table, tableWords, device);
    run("summariseAreas", layout.strips(device), reads(labels), layout, table.arg());
    run("rankKept", request.count, table.arg(), request.count, request.minArea, request.maxArea,
        int(request.atEdge), counts.arg());
    scanCounts(counts, groups, device);
    const Mat_<int> keptAndWorst = readCounts(counts, groups, 2);
    checkWorstLabel(keptAndWorst(1), request.count);

    const DeviceOutput output(dst, labels.size(), labels.type(), {labels});
    run("renumber", layout.strips(device), reads(labels), layout, table.arg(), counts.arg(),
        writes(output.array()), Plane(output.array()));
    output.commit();
    return keptAndWorst(0) + 1;
}

void measure(const UMat& labels, const UMat& pixels, const Measurement& request,
             const DeviceTraits& device) {
    const Labels layout(labels, request.count);
    const int group = countingGroup(device), count = request.count, channels = pixels.channels();
    const Defines defines = Labels::defines(group, device).set("DEPTH", pixels.depth());
    const auto run = [&](const char* name, size_t items, size_t planes, const auto&... args) {
        const double operationsOfItem = 4 * elementOperations * Labels::stripLength(device);
        runInParts(builtinKernel("components/measure.cl", name, defines),
                   ocl::Grid::ofItems({items, planes}, {size_t(group), 1}),
                   operationsOfItem * double(items * planes), device, args...);
    };
    const int pairs = request.pairsOf(channels);
    const size_t tableWords = 1 + 13 * size_t(count) * pairs;
    const Scratch table(4 * tableWords);
    clearCounts(table, tableWords, device);
    const auto summary = [&](const char* name, int planes) {
        run(name, layout.strips(device), planes, reads(labels), layout, reads(pixels),
            Plane(pixels), channels, table.arg());
    };
    if (pixels.depth() >= CV_32F)
        summary("summariseExtremes", channels);
    summary("summariseMoments", pairs);
    checkWorstLabel(readCounts(table, 0)(0), count);

    const auto column = [&](OutputArray output, int cols, int rows, int type = CV_64F) {
        return OptionalOutput(output, {cols, rows}, type, {labels, pixels});
    };
    const OptionalOutput outputs[] = {column(request.areas, 1, count, CV_32S),
                                      column(request.sums, channels, count),
                                      column(request.minima, channels, count),
                                      column(request.maxima, channels, count),
                                      column(request.means, channels, count),
                                      column(request.covars, channels, count * channels)};
    const auto data = [&](int i) { return writes(outputs[i].array()); };
    const auto plane = [&](int i) { return Plane(outputs[i].array()); };
    run("finishMoments", count, channels, table.arg(), layout, channels, request.ddof, data(0),
        plane(0), data(1), plane(1), data(2), plane(2), data(3), plane(3), data(4), plane(4),
        data(5), plane(5));
    for (const OptionalOutput& output : outputs)
        output.commit();
}

}  // namespace cv::cvx::components
