#include "workloads/workload.hpp"

#include <opencv2/cvx.hpp>

#include <map>
#include <memory>
#include <optional>

namespace workloads {
namespace {

struct Case {
    const char* name;
    int samples, variables, depth, resultDepth;
    bool quick = false;
    int sets = 1;
};

/// The worst error over sqrt(Cii Cjj) among a few variables, against two passes in long double.
double covarianceError(const cv::Mat& samples, const cv::Mat& covar, bool byColumns) {
    const int variables = covar.cols;
    const std::vector<int> chosen{0, variables / 3, variables / 2, variables - 1};
    std::vector<std::vector<long double>> deviations;
    for (const int variable : chosen) {
        cv::Mat_<double> values;
        (byColumns ? samples.row(variable) : samples.col(variable)).convertTo(values, CV_64F);
        long double sum = 0;
        for (const double value : values)
            sum += value;
        deviations.emplace_back(values[0], values[0] + values.total());
        for (long double& value : deviations.back())
            value -= sum / values.total();
    }
    const auto exact = [&](size_t a, size_t b) {
        long double sum = 0;
        for (size_t i = 0; i < deviations[a].size(); ++i)
            sum += deviations[a][i] * deviations[b][i];
        return double(sum / (deviations[a].size() - 1));
    };
    const cv::Mat_<double> result = covar;
    std::vector<double> spreads;
    for (size_t a = 0; a < chosen.size(); ++a)
        spreads.push_back(std::sqrt(exact(a, a)));
    double worst = 0;
    for (size_t a = 0; a < chosen.size(); ++a)
        for (size_t b = 0; b <= a; ++b) {
            const double error =
                std::abs(result(chosen[a], chosen[b]) - exact(a, b)) / spreads[a] / spreads[b];
            worst = error <= worst || std::isnan(worst) ? worst : error;
        }
    return worst;
}

/// The mean is an output too, and is reused like the covariance.
class Means {
public:
    cv::_OutputArray like(cv::InputArray samples) {
        if (samples.isUMat())
            return byContext_[cv::ocl::Context::getDefault().ptr()];
        return host_;
    }

private:
    cv::Mat host_;
    std::map<void*, cv::UMat> byContext_;
};

Workload workloadOf(const Case& c, bool byColumns) {
    Workload w;
    w.name = std::string("covariance/") + c.name + (byColumns ? "-cols" : "");
    w.description = cv::format(
        "%s%d x %d, %s to %s", c.sets > 1 ? cv::format("%d x ", c.sets).c_str() : "", c.samples,
        c.variables, cv::depthToString(c.depth) + 3, cv::depthToString(c.resultDepth) + 3);
    w.quick = c.quick && !byColumns;
    const double values = double(c.sets) * c.samples * c.variables;
    if (c.variables <= 64)
        w.bytes = values * CV_ELEM_SIZE(c.depth);
    else
        w.flops = values * (c.variables + 1);
    w.makeInput = [=] {
        return byColumns ? randomMatrix(c.variables, c.sets * c.samples, c.depth)
                         : randomMatrix(c.sets * c.samples, c.variables, c.depth);
    };
    const int layout = byColumns ? cvx::SAMPLES_IN_COLS : cvx::SAMPLES_IN_ROWS;
    w.cvx = [=, means = std::make_shared<Means>()](cv::InputArray in, cv::OutputArray out) {
        if (c.sets > 1)
            cvx::covarianceOfSets(in, c.sets, out, means->like(in), 1, c.resultDepth, layout);
        else
            cvx::covariance(in, out, means->like(in), cv::noArray(), cv::noArray(), 1,
                            c.resultDepth, layout);
    };
    const auto setOf = [=](const cv::Mat& all, int set) {
        const cv::Range range(set * c.samples, (set + 1) * c.samples);
        return byColumns ? all.colRange(range) : all.rowRange(range);
    };
    w.stock = [=](cv::InputArray in, cv::OutputArray out) {
        const cv::Mat all = in.getMat();
        cv::Mat covars(c.sets * c.variables, c.variables, c.resultDepth), mean;
        for (int set = 0; set < c.sets; ++set)
            cv::calcCovarMatrix(
                setOf(all, set), covars.rowRange(set * c.variables, (set + 1) * c.variables), mean,
                cv::COVAR_NORMAL | (byColumns ? cv::COVAR_COLS : cv::COVAR_ROWS), c.resultDepth);
        covars.convertTo(out, -1, 1.0 / (c.samples - 1));
    };
    w.error = [=](const cv::Mat& in, const cv::Mat& out) {
        return covarianceError(setOf(in, c.sets - 1),
                               out.rowRange(out.rows - c.variables, out.rows), byColumns);
    };
    return w;
}

Workload mahalanobisWorkload(const char* name, int count, int variables, int depth) {
    Workload w;
    w.name = std::string("covariance/") + name;
    w.description =
        cv::format("Mahalanobis, %d x %d, %s", count, variables, cv::depthToString(depth) + 3);
    w.flops = double(count) * variables * (variables + 1);
    w.makeInput = [=] { return randomMatrix(count, variables, CV_32F); };
    struct Model {
        cv::Mat mean, covar, inverse;
        std::optional<cvx::MahalanobisMetric> metric;
    };
    const auto model = [=, made = std::make_shared<Model>()]() -> const Model& {
        if (!made->metric) {
            cvx::covariance(randomMatrix(4 * variables, variables, CV_32F), made->covar,
                            made->mean);
            made->inverse = made->covar.inv(cv::DECOMP_CHOLESKY);
            made->metric.emplace(made->mean, made->covar);
        }
        return *made;
    };
    const auto stockDistance = [=](const cv::Mat& sample) {
        return cv::Mahalanobis(cv::Mat_<double>(sample), model().mean, model().inverse);
    };
    w.cvx = [=](cv::InputArray in, cv::OutputArray out) {
        model().metric->distances(in, out, depth);
    };
    w.stock = [=](cv::InputArray in, cv::OutputArray out) {
        const cv::Mat samples = in.getMat();
        cv::Mat_<double> distances(count, 1);
        for (int s = 0; s < count; ++s)
            distances(s) = stockDistance(samples.row(s));
        distances.convertTo(out, depth);
    };
    w.error = [=](const cv::Mat& in, const cv::Mat& out) {
        cv::Mat_<double> ratios;
        for (int s = count - 1; s >= 0; s -= count / 100)
            ratios.push_back(cv::Mat_<double>(out.row(s))(0) / stockDistance(in.row(s)));
        return cv::checkRange(ratios) ? cv::norm(ratios - 1, cv::NORM_INF) : NAN;
    };
    return w;
}

std::vector<Workload> make() {
    const Case cases[] = {
        {"C1", 8294400, 3, CV_8U, CV_64F, true},   {"C2", 8294400, 3, CV_32F, CV_32F},
        {"C3", 4000000, 16, CV_32F, CV_32F},       {"C4", 1000000, 64, CV_32F, CV_32F},
        {"C5", 1000, 32, CV_32F, CV_32F, true},    {"C6", 1000000, 128, CV_8U, CV_64F},
        {"C7", 314368, 224, CV_16U, CV_64F},       {"C8", 60000, 784, CV_8U, CV_64F},
        {"C9", 200000, 512, CV_32F, CV_32F},       {"C10", 50000, 2048, CV_32F, CV_32F},
        {"C11", 50000, 2048, CV_64F, CV_64F},      {"C12", 200, 100, CV_32F, CV_32F, false, 3136},
        {"C2-64F", 8294400, 3, CV_32F, CV_64F},    {"C3-64F", 4000000, 16, CV_32F, CV_64F},
        {"C4-64F", 1000000, 64, CV_32F, CV_64F},   {"C9-64F", 200000, 512, CV_32F, CV_64F},
        {"C10-64F", 50000, 2048, CV_32F, CV_64F},  {"H1-32F", 8294400, 3, CV_8U, CV_32F},
        {"H2", 1000000, 16, CV_32F, CV_64F, true}, {"H2-32F", 1000000, 16, CV_32F, CV_32F},
        {"H3", 100000, 64, CV_32F, CV_64F, true},  {"H3-32F", 100000, 64, CV_32F, CV_32F},
        {"H4", 20000, 224, CV_16U, CV_64F, true},  {"H4-32F", 20000, 224, CV_16U, CV_32F},
        {"H5", 10000, 784, CV_8U, CV_64F},         {"H5-32F", 10000, 784, CV_8U, CV_32F},
        {"C1-odd", 8294399, 3, CV_8U, CV_64F},     {"C2-odd", 8294399, 3, CV_32F, CV_32F},
        {"C4-odd", 999999, 63, CV_32F, CV_32F},    {"C6-odd", 999999, 127, CV_8U, CV_64F},
        {"C7-odd", 314367, 223, CV_16U, CV_64F},   {"C8-odd", 59999, 783, CV_8U, CV_64F},
        {"C9-odd", 199999, 511, CV_32F, CV_32F}};
    std::vector<Workload> list;
    for (const bool byColumns : {false, true})
        for (const Case& c : cases)
            list.push_back(workloadOf(c, byColumns));
    list.push_back(mahalanobisWorkload("C13", 314368, 224, CV_32F));
    list.push_back(mahalanobisWorkload("C13-64F", 314368, 224, CV_64F));
    list.push_back(mahalanobisWorkload("mahalanobis-4K", 8294400, 3, CV_32F));
    return list;
}

const Registration registration(make);

}  // namespace
}  // namespace workloads
