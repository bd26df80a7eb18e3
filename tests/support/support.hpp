#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <opencv2/cvx.hpp>

#include <functional>
#include <string>

namespace support {

/// Whether the program was given a device, rather than --device=disabled.
bool hasDevice();

cv::UMat upload(const cv::Mat& matrix);
cv::Mat download(cv::InputArray array);

/// Exact, which convertTo is not for CV_32S on Arm.
cv::Mat toDoubles(const cv::Mat& matrix);

/// Whether two arrays have the same type, size and bytes.
testing::AssertionResult identical(cv::InputArray a, cv::InputArray b);

/// Whether the last operation ran on the program's device, or on the CPU path if it has none.
testing::AssertionResult ranOnTestDevice();

/// The message of the cv::Exception that `call` throws. Fails the test if it throws none.
std::string errorOf(const std::function<void()>& call);

}  // namespace support
