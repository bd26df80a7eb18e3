// The sweep's kinds of projection.
#include "workloads/random_case.hpp"

#include <opencv2/cvx.hpp>

namespace workloads {
namespace {

using cv::InputArray;
using cv::Mat;
using cv::OutputArray;

constexpr double maxValues = 7e8;

/// Which way the samples of a one-channel input lie.
enum Layout { inRows, inColumns };

int variablesOf(const Draw& d, Layout layout) {
    return d.channels > 1 ? d.channels : layout == inColumns ? d.rows : d.cols;
}

double samplesOf(const Draw& d, Layout layout) {
    return d.values() / variablesOf(d, layout);
}

Mat randomMean(int variables, int depth, Layout layout) {
    return randomMatrix(1, variables, depth).reshape(1, layout == inColumns ? variables : 1);
}

/// Stock OpenCV has no path for a UMat, and would build its gemm kernels for one as the output.
template <typename Call>
Workload::Call onHost(Call call) {
    return [=](InputArray in, OutputArray out) {
        Mat result;
        call(asRows(in.getMat()), out.isUMat() ? result : out.getMatRef());
        if (out.isUMat())
            result.copyTo(out);
    };
}

template <Layout layout, bool isPrepared>
void distances(Workload& w, Draw d) {
    const int variables = variablesOf(d, layout);
    const int flag = layout == inColumns ? cvx::SAMPLES_IN_COLS : cvx::SAMPLES_IN_ROWS;
    const Mat mean = randomMean(variables, d.resultDepth, inRows);
    const Mat covar = Mat::eye(variables, variables, d.resultDepth) + 0.1 / variables;
    w.description += " to " + depthName(d.resultDepth);
    w.flops = d.values() * (variables + 1) + (isPrepared ? 0 : std::pow(variables, 3) * 2 / 3);
    w.bytes += samplesOf(d, layout) * CV_ELEM_SIZE(d.resultDepth);
    w.cvx = [=, metric = cvx::MahalanobisMetric(mean, covar)](InputArray in, OutputArray out) {
        if (isPrepared)
            metric.distances(in, out, d.resultDepth, flag);
        else
            cvx::mahalanobis(in, mean, covar, out, 0, d.resultDepth, flag);
    };
    w.stock = onHost([=](const Mat& given, Mat& result) {
        // The time of cv::Mahalanobis does not depend on the matrix's values.
        const Mat inverse = isPrepared ? covar : Mat(covar.inv(cv::DECOMP_CHOLESKY));
        Mat samples;
        (layout == inColumns ? Mat(given.t()) : given).convertTo(samples, d.resultDepth);
        result.create(samples.rows, 1, CV_64F);
        for (int s = 0; s < samples.rows; ++s)
            result.at<double>(s) = cv::Mahalanobis(samples.row(s), mean, inverse);
    });
}

/// Describes a map of each sample to `outputs` values, and gives a model of the shape `basis`.
cvx::PCA describeMap(Workload& w, const Draw& d, Layout layout, int outputs, cv::Size basis) {
    w.description += cv::format(" to %d of ", outputs) + depthName(d.resultDepth);
    w.flops = 2 * d.values() * outputs;
    w.bytes += (samplesOf(d, layout) * outputs + basis.area()) * CV_ELEM_SIZE(d.resultDepth);
    cvx::PCA pca;
    pca.mean = randomMean(basis.width, d.resultDepth, layout);
    pca.eigenvectors = randomMatrix(basis.height, basis.width, d.resultDepth);
    pca.eigenvalues = randomMatrix(basis.height, 1, d.resultDepth) + 1;
    return pca;
}

template <Layout layout, bool whitens>
void project(Workload& w, Draw d) {
    const int variables = variablesOf(d, layout);
    // The cap keeps the components of very long samples to 2^26 values.
    const int kept = std::min({logUniform(d.rng, 1, 200), variables, (1 << 26) / variables + 1});
    const cvx::PCA pca = describeMap(w, d, layout, kept, {variables, kept});
    w.cvx = [=](InputArray in, OutputArray out) {
        whitens ? pca.whiten(in, out) : pca.project(in, out);
    };
    // Stock OpenCV whitens with components that were scaled beforehand.
    w.stock =
        onHost([=](const Mat& samples, Mat& result) { pca.cv::PCA::project(samples, result); });
}

template <Layout layout>
void backProject(Workload& w, Draw d) {
    const int kept = variablesOf(d, layout), variables = kept * logUniform(d.rng, 1, 8);
    const cvx::PCA pca = describeMap(w, d, layout, variables, {variables, kept});
    w.cvx = [=](InputArray in, OutputArray out) { pca.backProject(in, out); };
    w.stock = onHost([=](const Mat& coordinates, Mat& result) {
        pca.cv::PCA::backProject(coordinates, result);
    });
}

template <Layout layout>
void analyse(Workload& w, Draw d) {
    const int flags = layout == inColumns ? cv::PCA::DATA_AS_COL : cv::PCA::DATA_AS_ROW;
    const double size = std::min<double>(variablesOf(d, layout), samplesOf(d, layout));
    const int kept = std::min(logUniform(d.rng, 1, 200), int(size));
    w.description += cv::format(", %d components", kept);
    // An eigensolver needs about 9 n^3 operations.
    w.flops = d.values() * (size + 1) + 9 * std::pow(size, 3);
    if (size < variablesOf(d, layout))
        w.flops += 2 * d.values() * kept;
    w.cvx = [=](InputArray in, OutputArray) { cvx::PCA(in, cv::noArray(), flags, kept); };
    // Stock OpenCV refuses the other depths.
    if (d.depth != CV_8S && d.depth != CV_32S)
        w.stock = [=](InputArray in, OutputArray) {
            cv::PCA(asRows(in.getMat()), cv::noArray(), flags, kept);
        };
}

// Samples in the rows of a wide input, or the columns of a tall one, are fewer than their
// variables.
const KindRegistration registration([] {
    return std::vector<Kind>{
        {"projection/distances", Input::RowsOrPixels, maxValues, distances<inRows, true>},
        {"projection/distances-columns", Input::Columns, maxValues, distances<inColumns, true>},
        {"projection/mahalanobis", Input::RowsOrPixels, maxValues, distances<inRows, false>},
        {"projection/project", Input::RowsOrPixels, maxValues, project<inRows, false>},
        {"projection/project-columns", Input::Columns, maxValues, project<inColumns, false>},
        {"projection/project-few", Input::Columns, maxValues / 8, project<inRows, false>},
        {"projection/whiten", Input::RowsOrPixels, maxValues, project<inRows, true>},
        {"projection/backProject", Input::Rows, maxValues / 8, backProject<inRows>},
        {"projection/backProject-columns", Input::Columns, maxValues / 8, backProject<inColumns>},
        {"projection/pca", Input::RowsOrPixels, maxValues, analyse<inRows>},
        {"projection/pca-columns", Input::Columns, maxValues, analyse<inColumns>},
        {"projection/pca-few", Input::Columns, maxValues / 8, analyse<inRows>},
        {"projection/pca-few-columns", Input::Rows, maxValues / 8, analyse<inColumns>}};
});

}  // namespace
}  // namespace workloads
