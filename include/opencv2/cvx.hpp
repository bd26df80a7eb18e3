#ifndef OPENCV_CVX_HPP
#define OPENCV_CVX_HPP

/** @defgroup cvx OpenCL device selection, custom kernels, covariance and convolution */

#include "opencv2/cvx/accumulator.hpp"
#include "opencv2/cvx/convolution.hpp"
#include "opencv2/cvx/covariance.hpp"
#include "opencv2/cvx/devices.hpp"
#include "opencv2/cvx/diagnosis.hpp"
#include "opencv2/cvx/elementwise.hpp"
#include "opencv2/cvx/execution.hpp"
#include "opencv2/cvx/kernel.hpp"
#include "opencv2/cvx/operation.hpp"
#include "opencv2/cvx/profiling.hpp"
#include "opencv2/cvx/program_cache.hpp"
#include "opencv2/cvx/projection.hpp"

namespace cvx = cv::cvx;

#endif
