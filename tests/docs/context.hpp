// What the manual's snippets take for granted.
#pragma once

#include <opencv2/cvx.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <opencv2/videoio.hpp>

#include <cassert>
#include <iostream>

extern cv::UMat alpha, blurred, canvas, covar, dst, first, frame, image, mask, mean, result,
    samples, second, src;
extern cv::Mat array, host, kernel, piece;
extern std::vector<cv::Mat> results;
extern cv::Rect roi;
extern std::string source;
extern std::vector<std::string> files;
extern cv::VideoCapture video;
extern cv::VideoWriter writer;
extern cvx::ocl::DevicePool pool;
extern bool cancelled;

extern struct ProgressBar { void set(double done); } bar;

void process(const cv::UMat& frame);
bool read(cv::Mat& piece);
