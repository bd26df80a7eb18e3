// What the manual's snippets take for granted.
#pragma once

#include <opencv2/cvx.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <cassert>
#include <iostream>

extern cv::UMat alpha, blurred, canvas, covar, dst, first, frame, image, mask, mean, result,
    samples, second, src;
extern cv::Mat host, kernel;
extern cv::Rect roi;
extern std::string source;

void process(const cv::UMat& frame);
