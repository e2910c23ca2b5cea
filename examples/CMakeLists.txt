# Builds the C++ example against an installed headrace, as a project of your own would.
cmake_minimum_required(VERSION 3.16)
project(feed_dlpack CXX)

find_package(headrace 0.1 REQUIRED)
find_package(dlpack REQUIRED)

add_executable(feed_dlpack feed_dlpack.cc)
target_compile_features(feed_dlpack PRIVATE cxx_std_17)
target_link_libraries(feed_dlpack PRIVATE headrace::headrace dlpack::dlpack)
